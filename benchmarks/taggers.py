"""The taggers on the 189,298-jet sample: AUC, training time and memory, and two speed ratios.

pip install --no-deps weaver-core==0.5.5
python benchmarks/taggers.py [--models xgboost lola pairnet]
"""

import argparse
import json
import math

import numpy as np
import torch
from literal_lola import LiteralLayers
from measuring import SAMPLES, SCRATCH, command, cpu_seconds
from weaver.nn.model.ParticleTransformer import ParticleTransformer

import qganalysis as qg
from qganalysis.taggers.data import JetData
from qganalysis.taggers.lola import TRAINABLE_COLUMNS, LoLa

TARGETS = {"xgboost": (0.853, 30), "lola": (0.855, 300), "pairnet": (0.870, 600)}


def against_particle_transformer(data, pairnet):
    """Its weights are untrained, which costs the same, and its inputs are made outside the
    timing.
    """
    transformer = ParticleTransformer(input_dim=13, num_classes=2).eval()
    rows = np.arange(1024)

    def timed(batches):
        inputs = []
        for batch in batches:
            pt, eta, phi, *_ = torch.from_numpy(data.padded(batch)).unbind(-1)
            momenta = torch.stack(
                [pt * phi.cos(), pt * phi.sin(), pt * eta.sinh(), pt * eta.cosh()], 1
            )
            inputs.append(
                (torch.randn(len(batch), 13, pt.shape[1]), momenta, (pt > 0)[:, None].float())
            )
        with torch.inference_mode():
            return cpu_seconds(
                lambda: [transformer(x, v=v, mask=mask) for x, v, mask in inputs], 2
            ) / len(rows)

    plain, by_length = timed(np.split(rows, 4)), timed(np.split(np.argsort(data.counts(rows)), 16))
    own = cpu_seconds(lambda: pairnet.predict(data, np.arange(len(data)))) / len(data)
    print(f"pairnet scores a jet in {1e6 * own:.1f} µs on one core, preprocessing included")
    print(
        f"Particle Transformer, padded batches of 256: {1e6 * plain:.0f} µs, "
        f"{plain / own:.0f} times that (target: 50)"
    )
    print(
        f"Particle Transformer, also batched by length: {1e6 * by_length:.0f} µs, "
        f"{by_length / own:.0f} times that"
    )


def against_literal_lola(data):
    fast, literal = (LoLa(80, charge=True, paper=False, two_jets=False) for _ in range(2))
    literal.layers = LiteralLayers(80, TRAINABLE_COLUMNS, charge=True)
    rows = np.arange(512)

    def step(network, size):
        for batch in np.split(rows, math.ceil(len(rows) / size)):
            network.train().logits(data, batch).sum().backward()

    for what, work in (
        ("trains", lambda n: step(n, 128)),
        ("scores", lambda n: n.predict(data, rows)),
    ):
        ours, theirs = (
            cpu_seconds(lambda n=network, w=work: w(n), 2) / len(rows)
            for network in (fast, literal)
        )
        print(
            f"lola at N = 80 {what} in {1e6 * ours:.0f} µs a jet, "
            f"{theirs / ours:.1f} times faster than the literal layers (target: 4)"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", default=["bdt", "xgboost", "mlp", "lola", "pairnet"])
    models = parser.parse_args().models
    table = qg.process(SAMPLES / "events" / "pythia_delphes_jets_200_220.npz", SCRATCH / "npz")
    print(
        "| Model | AUC | Gluon rejection at 50% | Training | Whole command | Memory | "
        "Target |\n|---|---|---|---|---|---|---|"
    )
    for model in models:
        wall, memory = command("train", table.folder, "--model", model, "-o", SCRATCH / model)
        found = json.loads((SCRATCH / model / "metrics.json").read_text())
        target = "{:.3f} in {} s".format(*TARGETS[model]) if model in TARGETS else ""
        print(
            f"| `{model}` | {found['auc']:.4f} ± {found['auc_error']:.4f} | "
            f"{found['rejection_50']:.1f} "
            f"| {found['training_seconds']:.0f} s | {wall:.0f} s | {memory:.2f} GB | {target} |",
            flush=True,
        )
    torch.set_num_threads(1)
    data = JetData.of([table.jets(["pt", "constituents"])[:30_000]], table.summary)
    against_particle_transformer(data, qg.load_tagger(SCRATCH / "pairnet").model)
    against_literal_lola(data)


if __name__ == "__main__":
    main()
