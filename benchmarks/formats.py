"""`process` on every format, against just reading that format and clustering it.

    python benchmarks/formats.py

Inputs are the reference samples, repeated to a useful size. All times are CPU on one core.
"""

import gzip
import re
import warnings
from dataclasses import replace

import awkward as ak
import fastjet
import numpy as np
import pyhepmc
import uproot
from measuring import SAMPLES, SCRATCH, cpu_seconds
from process_speed import ANTI_KT, cartesian

import qganalysis as qg
from qganalysis.io import root
from qganalysis.io.formats import open_source, read_events
from qganalysis.io.hepmc_stream import decompressed
from qganalysis.io.settings import InputSettings
from qganalysis.jets.build import _cluster
from qganalysis.jets.settings import JetSettings
from qganalysis.processors.chunks import entry_ranges

FIELDS = ("pt", "eta", "phi", "charge", "pdgId", "puppiWeight")
MAPPING = {
    "particles": {"pt": "pt", "eta": "eta", "phi": "phi", "charge": "charge", "pid": "pdgId"}
}


def repeated_hepmc(name, times, target):
    with decompressed(str(SAMPLES / "events" / name)) as stream:
        # With single spaces, so that pyhepmc can read JEWEL's too.
        text = re.sub(rb" +", b" ", re.sub(rb"HepMC::\S+END_EVENT_LISTING\s*", b"", stream.read()))
    start = text.index(b"\nE ") + 1
    text = text[:start] + text[start:] * times
    (SCRATCH / target).write_bytes(gzip.compress(text, 1) if target.endswith(".gz") else text)
    return SCRATCH / target


def columnar(target, events, prefix=""):
    """PFNano's ten events, turned in φ so that they do not compress to nothing."""
    with uproot.open(SAMPLES / "events" / "pfnano.root") as file:
        rows = np.arange(events) % 10
        columns = {name: file["Events"][f"PFCands_{name}"].array()[rows] for name in FIELDS}
    turn = np.random.default_rng(0).uniform(0, 6, events).astype(np.float32)
    columns["phi"] = (columns["phi"] + turn) % np.float32(2 * np.pi) - np.float32(np.pi)
    columns = {prefix + name: ak.to_packed(values) for name, values in columns.items()}
    if target.endswith(".parquet"):
        ak.to_parquet(ak.Array(columns), SCRATCH / target, row_group_size=500)
        return SCRATCH / target
    with uproot.recreate(SCRATCH / target) as file:
        make = file.mkrntuple if "rntuple" in target else file.mktree
        make("Events", {name: values.type.content for name, values in columns.items()})
        for start in range(0, events, 500):
            file["Events"].extend(
                {name: values[start : start + 500] for name, values in columns.items()}
            )
    return SCRATCH / target


def read_and_cluster(path, settings, jets):
    root._tree.cache_clear()
    source = open_source(str(path), InputSettings.parse(settings), jets.level)
    for bounds in entry_ranges(source, None, None):
        for events in read_events(source, *bounds):
            # Ready-made jets are not clustered by `process`, but are here, as for the others.
            _cluster(replace(events, ready_made=False), jets, None)


def pyhepmc_loop(path):
    """The quickest plain use of pyhepmc: its NumPy views, and then FastJet on all the events."""
    lists = []
    with pyhepmc.open(path) as file:
        for event in file:
            p = event.numpy.particles
            keep = (p.status == 1) & ~np.isin(np.abs(p.pid), (12, 14, 16))
            px, py, pz = p.px[keep], p.py[keep], p.pz[keep]
            pt = np.hypot(px, py)
            momenta = np.array([pt, np.arcsinh(pz / pt), np.arctan2(py, px)])
            lists.append(momenta[:, (pt > 1) & (np.abs(momenta[1]) < 2.5)])
    counts = [momenta.shape[1] for momenta in lists]
    jagged = (ak.unflatten(values, counts) for values in np.concatenate(lists, axis=1))
    fastjet.ClusterSequence(cartesian(*jagged), ANTI_KT).constituent_index(50)


def main():
    warnings.simplefilter("ignore")
    SCRATCH.mkdir(parents=True, exist_ok=True)
    cases = {
        "HepMC 2, Sherpa": (repeated_hepmc("sherpa_gluon.hepmc.gz", 40, "sherpa.hepmc"), {}),
        "HepMC 2, gzip": (repeated_hepmc("sherpa_gluon.hepmc.gz", 40, "sherpa.hepmc.gz"), {}),
        "HepMC 3, Pythia": (repeated_hepmc("pythia_hepmc3.hepmc.zst", 40, "pythia.hepmc"), {}),
        "JEWEL with recoils": (
            repeated_hepmc("jewel_pbpb_dijet_recoils.hepmc.gz", 20, "jewel.hepmc"),
            {},
        ),
        "PFNano, TTree": (columnar("nano.root", 4000, "PFCands_"), {}),
        "PFNano, RNTuple": (columnar("rntuple.root", 4000, "PFCands_"), {}),
        "ROOT ntuple": (columnar("flat.root", 4000), MAPPING),
        "Parquet ntuple": (columnar("flat.parquet", 4000), MAPPING),
        "Delphes, particle level": (SAMPLES / "pyquen" / "pp_dijet.root", {}),
        "EnergyFlow npz": (SAMPLES / "events" / "pythia_delphes_jets_200_220.npz", {}),
    }
    print(
        "| Format | µs an event | Over reading and clustering | Faster "
        "than pyhepmc |\n|---|---|---|---|"
    )
    for name, (path, settings) in cases.items():

        def ours(path=path, settings=settings):
            root._tree.cache_clear()
            return qg.process(path, SCRATCH / "formats", input=settings, workers=1, progress=False)

        events = ours().summary["events"]
        own = cpu_seconds(ours, 2)
        floor = cpu_seconds(lambda p=path, s=settings: read_and_cluster(p, s, JetSettings()), 2)
        peer = (
            f"{cpu_seconds(lambda p=path: pyhepmc_loop(p), 1) / own:.1f}"
            if "hepmc" in path.name
            else ""
        )
        print(f"| {name} | {1e6 * own / events:.0f} | {own / floor:.2f} | {peer} |", flush=True)


if __name__ == "__main__":
    main()
