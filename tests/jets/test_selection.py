import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_events import particle, photon, random_events, spray

import qganalysis as qg
from qganalysis.jets.cuts import Cut
from qganalysis.jets.identity import event_ids, uniform_by_event


def chosen(events, **settings):
    jets = qg.build_jets(events if isinstance(events, ak.Array) else ak.Array(events), **settings)
    return [(jet.entry, round(jet.pt)) for jet in jets]


def test_dijet_ranks_before_the_window():
    event = spray(300, 2.3, 0) + spray(200, 0, 3) + spray(100, 0, 1.5)
    assert chosen([event]) == [(0, 200), (0, 100)]
    assert chosen([event], selection="dijet") == [(0, 200)]
    assert chosen([event], selection="dijet", pt=(50, 150)) == []


def test_forward_and_central_split_the_dijets():
    events = [
        spray(300, -1.5, 0) + spray(200, 0.3, 3),
        spray(150, 0.1, 0) + spray(100, 1, 3),
        spray(99, 0, 0),
    ]
    assert chosen(events, selection="forward") == [(0, 300), (1, 100)]
    assert chosen(events, selection="central") == [(0, 200), (1, 150)]


def test_photonjet():
    events = [
        [
            photon(250),
            *spray(200, 0, 3),
            *spray(220, 1, 1),
        ],  # The harder jet is on the photon's side.
        [
            photon(250),
            photon(90, 0, 3),
            particle(10, 0, 3.1),
            *spray(80, 1, 2),
        ],  # Dropped, not replaced.
        [particle(100), particle(100, 0, 3)],  # No photon.
        [photon(250, 3.0), *spray(120, 0, -3)],  # The photon is outside the constituent cuts.
    ]
    assert chosen(events, selection="photonjet") == [(0, 200), (3, 120)]


def test_zjet_keeps_the_leptons_out_of_the_jets():
    def pair(second):
        return [particle(150, 0, 0.5, 13, -1), particle(40, 0.1, -0.73, *second)]

    events = [pair(second) + spray(170, 0.5, 3) for second in ((-13, 1), (13, -1), (-11, 1))]
    jets = qg.build_jets(ak.Array(events), selection="zjet")
    assert (jets.entry.tolist(), jets.rank.tolist(), jets.n_jets.tolist()) == ([0], [0], [1])
    assert jets.z_mass[0] == pytest.approx(np.sqrt(2 * 150 * 40 * (np.cosh(0.1) - np.cos(1.23))))


def test_monojet():
    events = ak.Array(
        {"particles": [spray(200, 0, 0) + spray(90, 0, 2)] * 2, "missing": [150.0, 90.0]}
    )
    assert chosen(events, selection="monojet", input={"met": "missing"}) == [(0, 200)]
    with pytest.raises(qg.InputError, match="needs missing ET"):
        chosen(events, selection="monojet")


def test_resonance():
    pairs = [(300, 250, 1.0), (200, 190, 0.4), (300, 80, 0), (300, 250, 1.3), (500, 90, 0)]
    events = [spray(first, 0, 0) + spray(second, eta, 3) for first, second, eta in pairs]
    assert chosen(events, selection="resonance") == [(0, 300), (0, 250)]
    assert chosen(events, selection="resonance", resonance_pt=185, resonance_ystar=0.3) == [
        (1, 200),
        (1, 190),
    ]


def test_constituent_cuts_come_before_clustering():
    event = [particle(60, 2.3), particle(30, 2.55), particle(0.9, 2.3, 0.1)]
    assert chosen([event], eta=3) == [(0, 60)]
    assert chosen([event], eta=3, constituent_eta=5, constituent_pt=0) == [(0, 91)]


def test_cut_flow_counts_events_jets_and_weights(process):
    events = ak.Array(
        {
            "particles": [spray(300, 2.3, 0) + spray(200, 0, 3), spray(30, 0, 0), []],
            "weight": [2.0, 3.0, -1.0],
        }
    )
    summary = process(events).summary
    assert [(s["events"], s["jets"], s["jet_weight"]) for s in summary["cut_flow"]] == [
        (3, None, None),
        (2, 3, 7),
        (1, 2, 4),
        (1, 1, 2),
    ]
    assert (summary["sum_weights"], summary["sum_weights2"], summary["negative_weights"]) == (
        4,
        14,
        1,
    )


def test_the_nearest_parton_labels_a_jet():
    partons = [
        [particle(90, 0.3, 3.1, 21), particle(10, 0.1, -3.1, 2)],
        [particle(90, 0.45, 3.1, 21)],
        [photon(90, 0, 3.1), particle(5, 0.2, 3.1, 21)],
    ]
    events = ak.Array({"particles": [spray(100, 0, 3.1)] * 3, "partons": partons})
    assert qg.build_jets(events).label.tolist() == [1, -1, 0]


def test_a_particle_function_runs_before_clustering():
    events = random_events(0)
    charged = qg.build_jets(events, particle_function=lambda p: p[p.charge != 0])
    assert (
        charged.pt.tolist()
        == qg.build_jets(events.particles[events.particles.charge != 0]).pt.tolist()
    )
    with pytest.raises(qg.InputError, match="must keep every event"):
        qg.build_jets(events, particle_function=lambda p: p[1:])


@given(st.floats(-3, 3), st.floats(-3, 3))
def test_cuts_mean_what_python_means(low, high):
    x = np.append(np.linspace(-3, 3, 13), np.nan)
    assert Cut(f"{low} <= abs(x) < {high}").passes({"x": x}).tolist() == [
        low <= abs(v) < high for v in x
    ]


@pytest.mark.parametrize("text", ["pt", "pt > eta", "__import__('os')", "pt > 1 and eta < 2"])
def test_a_cut_is_never_code(text):
    with pytest.raises(qg.InputError, match="cannot read the cut"):
        chosen([spray(100, 0, 0)], cuts=text)


def test_split_numbers_are_uniform_and_independent_between_seeds():
    events = event_ids("a file", np.arange(100_000))
    u, v = uniform_by_event(events, 0), uniform_by_event(events, 1)
    assert np.abs(np.histogram(u, 10, (0, 1))[0] - 10_000).max() < 400
    assert max(abs(np.corrcoef(u, v)[0, 1]), abs(np.corrcoef(u[1:], u[:-1])[0, 1])) < 0.012
