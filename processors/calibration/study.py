"""A tagger calibrated without labels, with Sherpa as the data and Pythia as the simulation.

    python processors/calibration/study.py --pythia pythia_delphes_jets_200_220.npz

Both are mixed from pure samples at 200-220 GeV, so every answer is known. The Sherpa samples are
generated into --work unless they are there, which takes about a CPU-hour.
"""

import argparse
import shutil
from pathlib import Path

import awkward as ak
import numpy as np

import qganalysis as qg

ROOT = Path(__file__).parent.parent.parent
FRACTIONS = (0.8, 0.35)
SHERPA_EVENTS = {"quark": 220_000, "gluon": 235_000}
AS_JETS = {
    "particles": {name: f"constituents.{name}" for name in ("pt", "eta", "phi", "charge", "pid")},
    "rows": "jets",
    "label": "label",
    "label_codes": "quark_is_1",
    "event": "event",
    "weight": "weight",
}


def sherpa_jets(work: Path, quick: bool) -> ak.Array:
    tables = []
    for sample, events in SHERPA_EVENTS.items():
        folder = work / f"sherpa_{sample}"
        if not (folder / "detector" / "summary.json").exists():
            size = (
                {"events": 5000, "parton_cut": 1}
                if quick
                else {"events": events, "parton_cut": 0.85}
            )
            qg.generate(sample, folder, generator="sherpa", seed=1, **size)
        jets = qg.JetTable.open(folder / "detector").jets(
            ["event", "label", "weight", "constituents"]
        )
        # The mixture sets each flavour's share, so only the weights' signs are kept.
        tables.append(ak.with_field(jets, np.sign(jets.weight), "weight"))
    return ak.concatenate(tables)


def mixtures(jets: ak.Array, tagger, folder: Path) -> list:
    """Two scored tables with the quark `FRACTIONS`, as large as the jets allow."""
    quarks, gluons = (np.flatnonzero(jets.label == label) for label in (1, 0))
    size = int(min(len(quarks) / sum(FRACTIONS), len(gluons) / (2 - sum(FRACTIONS))))
    q, g = (
        np.cumsum([0, *(int(size * f) for f in shares)])
        for shares in (FRACTIONS, 1 - np.array(FRACTIONS))
    )
    return [
        qg.process(
            jets[np.r_[quarks[q[k] : q[k + 1]], gluons[g[k] : g[k + 1]]]],
            folder / name,
            input=AS_JETS,
            observables=[tagger.observable()],
        )
        for k, name in enumerate(("enriched", "mixed"))
    ]


def closure(found: dict) -> str:
    lines = [
        "| Fitted | Sample | AUC without labels | 95% interval | Labelled AUC |",
        "|---|---|---|---|---|",
    ]
    for observable, calibration in found.items():
        for name, own in (
            ("Sherpa", calibration.data[None]),
            ("Pythia", calibration.simulation[None]),
        ):
            low, high = own.auc.interval_95
            lines.append(
                f"| `{observable}` | {name} | {own.auc} | "
                f"{low:.3f}–{high:.3f} | {own.labelled_auc:.3f} |"
            )
    lines += [
        "",
        "| Fitted | Working point | Quark scale factor | By labels | "
        "Gluon scale factor | By labels |",
        "|---|---|---|---|---|---|",
    ]
    for observable, calibration in found.items():
        data, simulation = (
            source[None].labelled for source in (calibration.data, calibration.simulation)
        )
        for point, at in calibration.working_points.items():
            cells = [
                f"{calibration.scale_factor(point, flavour) or 'unmeasured'} | "
                f"{data[k, at] / simulation[k, at]:.3f}"
                for k, flavour in enumerate(("quark", "gluon"))
            ]
            lines.append(f"| `{observable}` | {point} | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--pythia", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=ROOT / "work" / "calibration")
    parser.add_argument("--plots", type=Path, default=ROOT / "plots")
    parser.add_argument("--quick", action="store_true", help="few events, for the tests")
    options = parser.parse_args()

    pythia = qg.process(
        options.pythia, options.work / "pythia", max_events=10_000 if options.quick else None
    )
    tagger = qg.train(pythia, model="mlp", test_fraction=0.65).tagger
    unseen = pythia.jets(["event", "label", "weight", "constituents"])
    simulation = mixtures(
        unseen[~tagger.trained_on(unseen.event)], tagger, options.work / "simulation"
    )
    data = mixtures(sherpa_jets(options.work, options.quick), tagger, options.work / "data")
    settings = {
        "simulation": simulation,
        "bins": None if options.quick else {"pt": [200, 209, 220]},
    }
    found = {
        observable: qg.calibrate(
            *data, options.work / observable, observable=observable, **settings
        )
        for observable in ("n_pf", "score")
    }
    output = options.plots / "tagger_calibration"
    output.mkdir(parents=True, exist_ok=True)
    for observable in found:
        for path in (
            *(options.work / observable).glob("plots/*.pdf"),
            options.work / observable / "scale_factors.json",
        ):
            shutil.copyfile(path, output / f"by_{observable}_{path.name}")
    (output / "closure.md").write_text(closure(found), encoding="utf-8")
    print(closure(found))


if __name__ == "__main__":
    main()
