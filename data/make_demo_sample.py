"""Remake the demo's events with Pythia 8 and Delphes (see README.md in this folder).

python data/make_demo_sample.py DELPHES_PREFIX SCRATCH_FOLDER
"""

import hashlib
import os
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

import qganalysis as qg

SETTINGS = Path(__file__).parent / "demo"
TARGET = Path(__file__).parent.parent / "qganalysis" / "workflow" / "demo_sample"
SEEDS = {"dijet": range(101, 108), "photonjet": range(201, 211)}
EVENTS_PER_SEED = 20_000
WINDOW = {"pt": (200, 260), "eta": 2.1}
LEAVES = {
    "Particle": ("PT", "Eta", "Phi", "PID", "Status"),
    "EFlowTrack": ("PT", "Eta", "Phi", "PID", "Charge"),
    "EFlowPhoton": ("ET", "Eta", "Phi"),
    "EFlowNeutralHadron": ("ET", "Eta", "Phi"),
}


def generate(prefix: Path, scratch: Path, sample: str, seed: int) -> Path:
    stem = scratch / f"{sample}_{seed}"
    events, unfinished = stem.with_suffix(".root"), stem.with_suffix(".tmp.root")
    if not events.exists():
        card = (prefix / "cards" / "delphes_card_ATLAS.tcl").read_text()
        card += (SETTINGS / "eflow_only.tcl").read_text() + f"set RandomSeed {seed}\n"
        stem.with_suffix(".tcl").write_text(card)
        stem.with_suffix(".cmnd").write_text(
            (SETTINGS / f"{sample}.cmnd").read_text() + f"Main:numberOfEvents = {EVENTS_PER_SEED}\n"
            f"Random:setSeed = on\nRandom:seed = {seed}\n"
        )
        unfinished.unlink(missing_ok=True)
        command = [prefix / "bin/DelphesPythia8", f"{stem}.tcl", f"{stem}.cmnd", unfinished]
        environment = os.environ | {"PYTHIA8DATA": str(prefix / "share/Pythia8/xmldoc")}
        with stem.with_suffix(".log").open("w") as log:
            subprocess.run(command, stdout=log, stderr=log, env=environment, check=True)
        unfinished.rename(events)
    return events


def rounded(name: str, values: ak.Array) -> ak.Array:
    """Momenta to 9 significant bits and angles to 1/512, well inside the detector's resolution."""
    flat = ak.to_numpy(ak.flatten(values))
    if name in ("PT", "ET", "MET"):
        flat = ((flat.view(np.uint32) + 2**14) & np.uint32(0xFFFF8000)).view(np.float32)
    elif name in ("Eta", "Phi"):
        flat = np.round(flat * 512) / np.float32(512)
    return ak.unflatten(flat, ak.num(values))


def slim(path: Path, sample: str) -> dict[str, ak.Array]:
    tree = uproot.open(path)["Delphes"]
    collections = {
        name: ak.zip({leaf: rounded(leaf, tree[f"{name}.{leaf}"].array()) for leaf in leaves})
        for name, leaves in (LEAVES | {"Event": ("Weight",), "MissingET": ("MET",)}).items()
    }
    for name in LEAVES:
        objects = collections[name]
        pt = objects[LEAVES[name][0]]
        keep = (pt > 1) & (abs(objects.Eta) < 2.5)
        if name == "Particle":
            keep = objects.Status == 23
        elif name == "EFlowPhoton":
            keep = keep | (pt == ak.max(pt, axis=1, mask_identity=False))
        objects = objects[keep]
        collections[name] = objects[ak.argsort(objects.Phi)]
    jets = qg.build_jets(ak.Array(collections), selection=sample, **WINDOW)
    return {
        name: objects[np.unique(ak.to_numpy(jets.entry))] for name, objects in collections.items()
    }


def main(prefix: Path, scratch: Path) -> None:
    scratch.mkdir(parents=True, exist_ok=True)
    TARGET.mkdir(exist_ok=True)
    sums = []
    for sample, seeds in SEEDS.items():
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            files = [pool.submit(generate, prefix, scratch, sample, seed) for seed in seeds]
        target = TARGET / f"{sample}.root"
        # A fixed UUID keeps the events' identities, and so the train/test split.
        identity = uuid.uuid5(uuid.NAMESPACE_OID, f"qganalysis demo {sample}")
        with uproot.recreate(
            target, compression=uproot.LZMA(6), uuid_function=lambda i=identity: i
        ) as out:
            for file in files:
                batch = slim(file.result(), sample)
                if "Delphes" not in out:
                    types = {name: objects.type.content for name, objects in batch.items()}
                    out.mktree(
                        "Delphes",
                        types,
                        counter_name=lambda name: f"{name}_size",
                        field_name=lambda outer, inner: f"{outer}.{inner}",
                    )
                out["Delphes"].extend(batch)
        sums.append(f"{hashlib.sha256(target.read_bytes()).hexdigest()}  {target.name}\n")
    (SETTINGS / "SHA256SUMS").write_text("".join(sums))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
