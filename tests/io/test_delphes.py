import shutil

import awkward as ak
import numpy as np
import pytest
import uproot

import qganalysis as qg

NAMES = ("n_pf", "width", "ptd", "c02", "xmax", "n95", "zg")
REFERENCE = {
    "sherpa_gluon_atlas": (
        109,
        (22.8716, 0.0842, 0.3389, 0.5468, 0.2336, 17.7615, 0.2224),
        (0, 89, 20),
    ),
    "pythia_photonjet_cms": (
        51,
        (11.1176, 0.0392, 0.6609, 0.2780, 0.6030, 8.3922, 0.2250),
        (20, 2, 29),
    ),
    "herwig_gluon_atlas": (97, (20.0206, 0.0780, 0.3693, 0.5259, 0.2647, 15.4227, 0.2505), None),
    "older_delphes": (8, (14.6250, 0.0471, 0.4621, 0.4312, 0.3722, 11.3750, 0.2676), (6, 0, 2)),
}
LEAVES = {
    "EFlowTrack": "PT Eta Phi Charge PID",
    "EFlowPhoton": "ET Eta Phi",
    "EFlowNeutralHadron": "ET Eta Phi",
    "Particle": "PT Eta Phi Mass Charge PID Status",
    "Track": "PT Eta Phi Charge PID",
    "Tower": "ET Eta Phi",
    "Event": "Weight",
}


@pytest.fixture
def sherpa(samples):
    return samples / "delphes" / "sherpa_gluon_atlas.root"


@pytest.fixture
def rewritten(sherpa, tmp_path):
    """Writes the Sherpa file's collections again under new names; None leaves one out."""

    def write(name, cycles=(62,), **renamed):
        with uproot.open(sherpa) as source, uproot.recreate(tmp_path / name) as target:
            branches = {
                f"{renamed.get(collection, collection)}.{leaf}": source["Delphes"][
                    f"{collection}.{leaf}"
                ].array()
                for collection, leaves in LEAVES.items()
                for leaf in leaves.split()
                if renamed.get(collection, collection)
            }
            for entries in cycles:
                target.mktree(
                    "Delphes", {key: values.type.content for key, values in branches.items()}
                )
                target["Delphes"].extend(
                    {key: values[:entries] for key, values in branches.items()}
                )
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", REFERENCE)
def test_reference_values(samples, process, name):
    jets, means, labels = REFERENCE[name]
    table = process(samples / "delphes" / f"{name}.root", pt=100, eta=2)
    assert table.summary["jets"] == jets
    assert [np.nanmean(v) for v in table.columns(*NAMES).values()] == pytest.approx(
        means, abs=5.1e-5
    )
    found = tuple(table.summary["labels"][label] for label in ("quark", "gluon", "unmatched"))
    if labels is None:
        assert list(table.summary["truth_rules"]) == ["hardest parton in the cone"]
        assert found[1] > 0.9 * jets
    else:
        assert found == labels


@pytest.mark.parametrize(
    ("name", "jets", "constituents", "labels"),
    [
        ("pp_dijet", 54727, 1130564, (17929, 33072, 3726)),
        ("pp_photonjet", 49938, 834024, (43833, 4655, 1450)),
        ("pbpb_dijet", 45975, 1182810, (19173, 22057, 4745)),
        ("pbpb_photonjet", 49892, 1129364, (43872, 3009, 3011)),
    ],
)
def test_pyquen_reference_values(samples, process, name, jets, constituents, labels):
    table = process(
        samples / "pyquen" / f"{name}.root",
        selection=name.split("_")[1],
        pt=(80, 100),
        eta=1,
        constituent_pt=0,
        constituent_eta=np.inf,
        cuts="photon_share <= 0.8",
    )
    assert (table.summary["jets"], table.columns("n_pf")["n_pf"].sum()) == (jets, constituents)
    assert (
        tuple(table.summary["labels"][label] for label in ("quark", "gluon", "unmatched")) == labels
    )


def test_weights_are_the_files_own(sherpa, process):
    columns = process(sherpa).columns("weight", "entry")
    with uproot.open(sherpa) as file:
        assert (
            columns["weight"].tolist()
            == file["Delphes"]["Event.Weight"].array()[columns["entry"], 0].tolist()
        )


def test_an_event_keeps_its_identity_across_levels_and_paths(sherpa, process, tmp_path):
    moved = shutil.copy(sherpa, tmp_path / "a:b.data")
    found = [
        process(path, level=level).columns("event", "entry")
        for path, level in ((sherpa, "detector"), (moved, "particle"))
    ]
    assert (
        len({int(base) for columns in found for base in columns["event"] - columns["entry"]}) == 1
    )


def test_particle_flow_candidates(samples, sherpa, process):
    """The same events through Delphes with other random numbers."""
    table = process(samples / "delphes" / "sherpa_gluon_pfcandidates.root", pt=100, eta=2)
    assert table.summary["definition"]["level"] == "detector"
    assert table.summary["jets"] == pytest.approx(109, abs=3)
    assert table.columns("n_pf")["n_pf"].mean() == pytest.approx(22.87, abs=0.5)


def test_renamed_collections_and_several_cycles(sherpa, rewritten, process):
    path = rewritten(
        "renamed.root",
        (10, 62),
        EFlowTrack="PFCharged",
        EFlowPhoton="PFPhoton",
        EFlowNeutralHadron="PFNeutral",
        Particle="Gen",
    )
    found, expected = (
        process(p).jets(["pt", "n_charged", "label"]).tolist() for p in (path, sherpa)
    )
    assert found == expected


def test_towers_are_not_added_to_tracks(sherpa, rewritten, process):
    table = process(
        rewritten("towers.root", EFlowTrack=None, EFlowPhoton=None, EFlowNeutralHadron=None), pt=150
    )
    assert table.summary["definition"]["constituents"] == "towers"
    assert np.median(table.columns("pt")["pt"]) == pytest.approx(
        np.median(process(sherpa, pt=150).columns("pt")["pt"]), rel=0.05
    )


def test_files_of_one_dataset_may_differ_but_not_in_level(samples, sherpa, rewritten, process):
    assert (
        process([sherpa, samples / "delphes" / "sherpa_gluon_pfcandidates.root"]).summary["events"]
        == 124
    )
    bare = rewritten(
        "bare.root",
        **dict.fromkeys(["EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron", "Track", "Tower"]),
    )
    assert process(bare).summary["definition"]["level"] == "particle"
    with pytest.raises(qg.InputError, match="cannot be mixed"):
        process([sherpa, bare])
    assert process([sherpa, bare], level="particle").summary["events"] == 124


def test_a_missing_branch_lists_what_the_file_has(rewritten, process):
    with pytest.raises(
        qg.InputError, match=r"no branch EFlowPhoton.*The file has: EFlowTrack, EFlowNeutralHadron"
    ):
        process(rewritten("partial.root", EFlowPhoton=None))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no_constituents", "no constituents.*GenJet"),
        ("empty_tree", "has no events"),
        ("no_tree", "no tree"),
        ("absent", "no such file"),
    ],
)
def test_unusable_files(samples, process, name, message):
    with pytest.raises(qg.InputError, match=f"{name}.root: .*{message}"):
        process(samples / "delphes" / f"{name}.root")


@pytest.mark.parametrize(
    ("share", "message"),
    [(0, "is empty"), (1e-5, "truncated"), (0.5, "truncated"), (0.9999, "truncated")],
)
def test_truncated_files(sherpa, process, tmp_path, share, message):
    content = sherpa.read_bytes()
    (tmp_path / "cut.root").write_bytes(content[: int(share * len(content))])
    with pytest.raises(qg.InputError, match=message):
        process(tmp_path / "cut.root")


def test_the_demo_sample_has_no_particle_level(demo_events, process):
    with pytest.raises(qg.InputError, match=r"no branch 'Particle\.Mass'|final-state"):
        process(demo_events / "dijet.root", level="particle", max_events=10)


def test_unnamed_weights_are_variations_only_on_request(sherpa, process):
    assert "variations" not in process(sherpa).names
    jets = process(sherpa, input={"variations": {"again": "Weight.Weight[2]"}}).jets()
    assert ak.all(jets.variations.again == abs(jets.weight))


def test_weighted_and_unweighted_files_are_not_added(sherpa, rewritten, process):
    with pytest.raises(qg.InputError, match=r"has event weights and .* has none"):
        process([sherpa, rewritten("plain.root", Event=None)])
    assert process(sherpa, input={"weight": None}).summary["sum_weights"] == 62
