"""Every observable, jet by jet, against FastJet or a plain loop."""

import itertools
import math

import awkward as ak
import fastjet
import hist
import numpy as np
import pytest
import uproot
from hypothesis import given
from hypothesis import strategies as st
from made_events import particle, random_events

import qganalysis as qg
from qganalysis.jets.observables import BUILTIN


def pseudojet(index, p):
    jet = fastjet.PtYPhiM(p["pt"], 0, p["phi"])
    pz = p["pt"] * math.sinh(p["eta"])
    jet.reset(jet.px(), jet.py(), pz, math.sqrt(p["pt"] ** 2 + pz**2 + p["mass"] ** 2))
    jet.set_user_index(index)
    return jet


def distance(a, b):
    return math.hypot(a["eta"] - b["eta"], math.remainder(a["phi"] - b["phi"], 2 * math.pi))


def primary_splits(jet):
    """(z, ΔR, mass) along the harder branch of FastJet's Cambridge/Aachen tree."""
    sequence = fastjet.ClusterSequence(
        list(jet.constituents()), fastjet.JetDefinition(fastjet.cambridge_algorithm, 10.0)
    )
    (node,), splits = sequence.inclusive_jets(), []
    while True:
        hard, soft = fastjet.PseudoJet(), fastjet.PseudoJet()
        if not node.has_parents(hard, soft):
            return splits
        splits.append((soft.pt() / (soft.pt() + hard.pt()), hard.delta_R(soft), node.m()))
        node = hard


def by_hand(particles, min_pt, z_cut=0.1, beta=0):
    """One event's jets, hardest first, through FastJet's own classes and plain loops."""
    sequence = fastjet.ClusterSequence(
        [pseudojet(i, p) for i, p in enumerate(particles)],
        fastjet.JetDefinition(fastjet.antikt_algorithm, 0.4),
    )
    for jet in fastjet.sorted_by_pt(sequence.inclusive_jets(min_pt)):
        own = [particles[c.user_index()] for c in jet.constituents()]
        axis = {"eta": jet.eta(), "phi": jet.phi_std()}
        z = [p["pt"] / sum(q["pt"] for q in own) for p in own]
        r = [distance(p, axis) for p in own]
        splits = primary_splits(jet)
        passing = next((s for s in splits if s[0] > z_cut * (s[1] / 0.4) ** beta), [math.nan] * 3)
        c02 = sum(
            z[i] * z[j] * distance(own[i], own[j]) ** 0.2
            for i, j in itertools.permutations(range(len(own)), 2)
        )
        tracks = [(p["pt"] / jet.pt(), d) for p, d in zip(own, r, strict=True) if p["charge"]]
        xi = [max(-math.log(share * math.cos(d)), 0) for share, d in tracks]
        yield {
            **axis,
            "pt": jet.pt(),
            "mass": max(jet.m(), 0),
            "n_pf": len(own),
            "n_charged": len(tracks),
            "n_photons": sum(p["pid"] == 22 for p in own),
            "n_pt_0_1": sum(p["pt"] <= 1 for p in own),
            "n_pt_1_4": sum(1 < p["pt"] <= 4 for p in own),
            "n_pt_4_10": sum(4 < p["pt"] <= 10 for p in own),
            "n_pt_10": sum(p["pt"] > 10 for p in own),
            "ptd": math.hypot(*z),
            "xmax": max(z),
            "n95": next(n for n in range(1, len(z) + 1) if sum(sorted(z)[-n:]) >= 0.95),
            "charged_fraction": sum(share for share, p in zip(z, own, strict=True) if p["charge"]),
            "photon_share": max([p["pt"] for p in own if p["pid"] == 22], default=0) / jet.pt(),
            "width": np.dot(z, r),
            "lha": np.dot(z, np.sqrt(np.divide(r, 0.4))),
            "thrust": np.dot(z, np.divide(r, 0.4) ** 2),
            "c02": c02,
            "c02_printed": c02 / np.dot(z, z),
            **dict(zip(("zg", "rg", "groomed_mass"), passing, strict=True)),
            "n_sd": sum(share * angle / 0.4 > 0.007 for share, angle, _ in splits),
            "shape": [sum(s for s, d in tracks if k <= d / 0.05 < k + 1) / 0.05 for k in range(8)],
            "fragmentation": [sum(k <= x / 0.5 < k + 1 for x in xi) / 0.5 for k in range(16)],
        }


def assert_same(jets, expected):
    assert len(jets) == len(expected) > 0
    assert set(expected[0]) >= {observable.name for observable in BUILTIN}
    for name in expected[0]:
        found = ak.to_numpy(ak.fill_none(jets[name], np.nan))
        np.testing.assert_allclose(
            found, [jet[name] for jet in expected], rtol=1e-6, atol=2e-5, err_msg=name
        )


@given(st.integers(0, 2**32), st.sampled_from([(0.1, 0), (0.2, 1), (0.05, 2)]))
def test_massive_particles_anywhere_in_phi(seed, grooming):
    events = random_events(seed, 3)
    jets = qg.build_jets(
        events,
        pt=30,
        eta=5,
        constituent_pt=0,
        constituent_eta=9,
        z_cut=grooming[0],
        beta=grooming[1],
    )
    assert_same(
        jets, [jet for event in events.particles.tolist() for jet in by_hand(event, 30, *grooming)]
    )


@pytest.mark.parametrize(
    "name", ["sherpa_gluon_atlas", "pythia_photonjet_cms", "herwig_gluon_atlas", "older_delphes"]
)
def test_delphes_files(samples, process, name):
    path = samples / "delphes" / f"{name}.root"
    with uproot.open(path) as file:
        tree = file["Delphes"]
        events = [[] for _ in range(tree.num_entries)]
        for collection, pid in (
            ("EFlowTrack", 211),
            ("EFlowPhoton", 22),
            ("EFlowNeutralHadron", 0),
        ):
            leaves = ("PT" if pid == 211 else "ET", "Eta", "Phi")
            columns = [tree[f"{collection}.{leaf}"].array().tolist() for leaf in leaves]
            for event, *values in zip(events, *columns, strict=True):
                rows = zip(*values, strict=True)
                event += [
                    particle(*p, pid, int(pid == 211)) for p in rows if p[0] > 1 and abs(p[1]) < 2.5
                ]
    expected = [jet for event in events for jet in by_hand(event, 100) if abs(jet["eta"]) < 2]
    assert_same(process(path, pt=100, eta=2).jets(), expected)


def test_soft_drop_against_fastjet_contrib(demo_events, process):
    jets = process(demo_events / "dijet.root", max_events=500).jets()
    c = ak.values_astype(jets.constituents, float)
    momenta = ak.zip(
        {
            "px": c.pt * np.cos(c.phi),
            "py": c.pt * np.sin(c.phi),
            "pz": c.pt * np.sinh(c.eta),
            "E": c.pt * np.cosh(c.eta),
        }
    )
    sequence = fastjet.ClusterSequence(
        ak.to_packed(momenta), fastjet.JetDefinition(fastjet.cambridge_algorithm, 1.5)
    )
    theirs = ak.to_numpy(sequence.exclusive_jets_softdrop_grooming().symmetrysoftdrop)
    np.testing.assert_allclose(ak.fill_none(jets.zg, 0), np.maximum(theirs, 0), atol=1e-6)


def test_a_jet_with_no_split_has_no_zg_and_is_counted(process):
    table = process(ak.Array([[particle(100)], [particle(60), particle(50, 0.1)]]))
    assert table.jets().zg.tolist() == [None, pytest.approx(50 / 110)]
    assert table.summary["missing"]["zg"] == 1
    assert (table.histogram("zg").sum().value, table.histogram("zg").sum(flow=True).value) == (1, 2)


def test_shape_of_all_constituents_sums_to_the_jet():
    jets = qg.build_jets(random_events(1), tracks="all", constituent_pt=0)
    assert ak.mean(ak.sum(jets.shape, axis=1)) * 0.05 == pytest.approx(1, abs=0.02)


def test_a_users_observable_is_a_column_a_histogram_and_a_cut(process):
    @qg.observable(hist.axis.Regular(10, 0, 1), "$z^2$")
    def z_squared(jets):
        return jets.sum(jets.z**2)

    table = process(random_events(2), observables=[z_squared], cuts="z_squared < 0.3")
    columns = table.columns("z_squared", "ptd", "weight")
    np.testing.assert_allclose(columns["z_squared"], columns["ptd"] ** 2)
    assert columns["z_squared"].max() < 0.3
    expected = np.histogram(columns["z_squared"], 10, (0, 1), weights=columns["weight"])[0]
    np.testing.assert_allclose(table.histogram("z_squared").values(), expected)


@pytest.mark.parametrize(
    ("name", "kernel", "message"),
    [
        ("bad", lambda jets: jets.z, "returned shape"),
        ("n_pf", lambda jets: jets["pt"], "already has"),
    ],
)
def test_bad_observables_are_named(name, kernel, message):
    with pytest.raises(qg.InputError, match=message):
        qg.build_jets(
            random_events(3), observables=[qg.Observable(name, kernel, hist.axis.Regular(2, 0, 1))]
        )


def test_what_needs_charge_is_missing_without_it():
    jets = qg.build_jets(random_events(4).particles[["pt", "eta", "phi"]])
    assert ak.all(ak.is_none(jets.n_charged))
    assert np.isnan(ak.to_numpy(jets.shape)).all()
    assert ak.all(jets.n_pf > 0)
