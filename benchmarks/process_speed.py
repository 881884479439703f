"""`process` against the script that a user would write, and against the floor.

    python benchmarks/process_speed.py [--events 20000 | --file DELPHES.root]

All three run on one core in this process, after a warm-up, on jets above 100 GeV.
"""

import argparse
import shutil
import warnings
from pathlib import Path
from unittest import mock

import awkward as ak
import fastjet
import hist
import numpy as np
import pyarrow as pa
import uproot
import vector
from coffea.nanoevents import DelphesSchema, NanoEventsFactory
from measuring import SCRATCH, command, cpu_seconds, stock_gluon_dijets

import qganalysis as qg
from qganalysis.io import root

CHUNK = 2000
ANTI_KT = fastjet.JetDefinition(fastjet.antikt_algorithm, 0.4)
CAMBRIDGE = fastjet.JetDefinition(fastjet.cambridge_algorithm, 1.0)
FLOW = {"EFlowTrack": "PT", "EFlowPhoton": "ET", "EFlowNeutralHadron": "ET"}


def cartesian(pt, eta, phi):
    momenta = {"px": pt * np.cos(phi), "py": pt * np.sin(phi), "pz": pt * np.sinh(eta)}
    return ak.to_packed(ak.zip(momenta | {"E": pt * np.cosh(eta)}))


def floor(path):
    """Read only the leaves that are needed, and run FastJet."""
    tree = uproot.open(path, array_cache=None)["Delphes"]
    names = [f"{c}.{leaf}" for c, pt in FLOW.items() for leaf in (pt, "Eta", "Phi")]
    names += [f"Particle.{leaf}" for leaf in ("Status", "PID", "PT", "Eta", "Phi")]
    names += ["EFlowTrack.Charge", "EFlowTrack.PID", "Event.Weight"]
    for start in range(0, tree.num_entries, CHUNK):
        leaves = {n: tree[n].array(entry_start=start, entry_stop=start + CHUNK) for n in names}
        pt, eta, phi = (
            ak.values_astype(ak.concatenate([leaves[n] for n in names[k:9:3]], axis=1), float)
            for k in range(3)
        )
        keep = (pt > 1) & (abs(eta) < 2.5)
        fastjet.ClusterSequence(
            cartesian(pt[keep], eta[keep], phi[keep]), ANTI_KT
        ).constituent_index(100)


def user_script(path, output):
    """DelphesSchema, FastJet's awkward interface and soft drop, and awkward for the rest.

    It computes only the six classic observables and z_g; `process` computes all of its own.
    """
    histograms = {}
    output.mkdir(parents=True, exist_ok=True)
    for start in range(0, uproot.open(path)["Delphes"].num_entries, CHUNK):
        events = NanoEventsFactory.from_root(
            {str(path): "Delphes"},
            schemaclass=DelphesSchema,
            entry_start=start,
            entry_stop=start + CHUNK,
        ).events()
        pieces = [
            ak.zip(
                {
                    "pt": events[name][pt],
                    "eta": events[name].Eta,
                    "phi": events[name].Phi,
                    "mass": 0.0,
                }
                | (
                    {"charge": events[name].Charge, "pid": events[name].PID}
                    if pt == "PT"
                    else {"charge": 0, "pid": 22 * ("Photon" in name)}
                ),
                with_name="Momentum4D",
                behavior=vector.backends.awkward.behavior,
            )
            for name, pt in FLOW.items()
        ]
        flow = ak.concatenate(pieces, axis=1)
        flow = ak.to_packed(ak.values_astype(flow[(flow.pt > 1) & (abs(flow.eta) < 2.5)], float))
        sequence = fastjet.ClusterSequence(flow, ANTI_KT)
        jets, constituents = sequence.inclusive_jets(100), sequence.constituents(100)
        keep = abs(jets.eta) < 2.1
        jets, constituents = jets[keep], constituents[keep]

        truth = events.Particle
        truth = truth[(truth.Status == 23) & ((abs(truth.PID) <= 5) | (truth.PID == 21))]
        partons = ak.zip(
            {"pt": truth.PT, "eta": truth.Eta, "phi": truth.Phi, "mass": 0.0, "pid": truth.PID},
            with_name="Momentum4D",
            behavior=flow.behavior,
        )
        jet, parton = ak.unzip(ak.cartesian([jets, partons], nested=True))
        distance = jet.deltaR(parton)
        nearest = ak.firsts(parton.pid[ak.argmin(distance, axis=2, keepdims=True)], axis=2)
        label = ak.fill_none(ak.where(ak.min(distance, axis=2) < 0.4, 1 * (nearest != 21), -1), -1)
        weight = ak.flatten(ak.broadcast_arrays(ak.ravel(events.Event.Weight), jets.pt)[0])

        jets, constituents = ak.flatten(jets), ak.to_packed(ak.flatten(constituents))
        z = constituents.pt / ak.sum(constituents.pt, axis=1)
        first, second = ak.unzip(ak.combinations(constituents, 2))
        ordered = ak.sort(z, ascending=False)
        running = np.cumsum(ak.to_numpy(ak.flatten(ordered)))
        running = ak.unflatten(running, ak.num(z)) - np.arange(len(z))
        groomed = fastjet.ClusterSequence(
            constituents, CAMBRIDGE
        ).exclusive_jets_softdrop_grooming()
        columns = {
            "n_pf": ak.num(z),
            "width": ak.sum(z * constituents.deltaR(jets), axis=1),
            "ptd": np.sqrt(ak.sum(z**2, axis=1)),
            "c02": 2
            * ak.sum(first.pt * second.pt * first.deltaR(second) ** 0.2, axis=1)
            / ak.sum(constituents.pt, axis=1) ** 2,
            "xmax": ak.max(z, axis=1),
            "n95": ak.sum(running < 0.95, axis=1) + 1,
            "zg": groomed.symmetrysoftdrop,
        }
        for name, values in columns.items():
            axis = hist.axis.Regular(100, 0, 100 if name[0] == "n" else 1)
            empty = hist.Hist(hist.axis.Integer(-1, 2), axis, storage=hist.storage.Weight())
            histograms.setdefault(name, empty).fill(ak.flatten(label), values, weight=weight)
        columns |= {name: getattr(jets, name) for name in ("pt", "eta", "phi", "mass")}
        columns |= {"label": ak.flatten(label), "weight": weight, "constituents": constituents}
        ak.to_parquet(ak.Array(columns), output / f"part-{start}.parquet")
    with uproot.recreate(output / "histograms.root") as file:
        file.update(histograms)


def ours(path, output):
    root._tree.cache_clear()
    return qg.process(path, output, pt=100, workers=1, progress=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=20_000)
    parser.add_argument("--file", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    pa.set_cpu_count(1)
    path = options.file or stock_gluon_dijets(options.events)[0]
    output = SCRATCH / "process"
    shutil.rmtree(output, ignore_errors=True)
    table = ours(path, output / "ours")
    events = table.summary["events"]
    # The user's script gets uproot as it comes; the floor gets libdeflate, as `process` does.
    with mock.patch.object(uproot.compression._DecompressZLIB, "library", "zlib"):
        user = cpu_seconds(lambda: user_script(path, output / "user"), 2)
    times = {
        "a user's script": user,
        "reading and FastJet (the floor)": cpu_seconds(lambda: floor(path)),
        "qganalysis.process": cpu_seconds(lambda: ours(path, output / "ours")),
    }
    theirs = ak.from_parquet(str(output / "user" / "part-*.parquet"))
    for name, values in table.columns("n_pf", "width", "c02", "n95", "label").items():
        np.testing.assert_allclose(ak.mean(theirs[name]), values.mean(), rtol=1e-5, err_msg=name)
    for name, seconds in times.items():
        print(f"{name:35} {1e6 * seconds / events:7.0f} µs an event")
    user, least, own = times.values()
    print(f"process / user's script: {own / user:.3f} (target: at most 0.25)")
    print(f"process / floor:         {own / least:.2f} (target: at most 1.4)")
    wall, memory = command(
        "process", path, "--pt", 100, "inf", "-o", output / "cli", "--workers", 1
    )
    print(f"command line, one worker, {events:,} events: {wall:.1f} s, {memory:.2f} GB")


if __name__ == "__main__":
    main()
