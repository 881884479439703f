"""NanoAOD, EnergyFlow's layout, users' own ntuples, and lists of files."""

import json

import awkward as ak
import numpy as np
import pytest
import uproot
from made_events import random_events

import qganalysis as qg

MAPPING = {
    "particles": {"pt": "p_pt", "eta": "p_eta", "phi": "p_phi", "mass": "p_mass", "pid": "p_pid"},
    "weight": "w",
}


def write(path, branches):
    if path.suffix == ".parquet":
        ak.to_parquet(ak.Array(branches), path, row_group_size=7)
        return path
    with uproot.recreate(path) as file:
        if path.stem.startswith("rntuple"):
            file.mkrntuple("tree", branches)
        else:
            file.mktree(
                "tree", {name: ak.Array(values).type.content for name, values in branches.items()}
            )
            file["tree"].extend(branches)
    return path


def flat(events):
    return {f"p_{name}": events.particles[name] for name in events.particles.fields} | {
        "w": events.weight
    }


def same_jets(first, second, names=("pt", "mass", "n_pf", "n_charged", "c02", "weight")):
    for name in names:
        np.testing.assert_allclose(
            ak.to_numpy(first[name]), ak.to_numpy(second[name]), rtol=1e-4, atol=1e-4, err_msg=name
        )


def test_pfnano_uses_puppi_weights_as_ttree_and_rntuple(samples, process):
    path = samples / "events" / "pfnano.root"
    with uproot.open(path) as file:
        c = {
            name: file["Events"][f"PFCands_{name}"].array()
            for name in ("pt", "eta", "phi", "charge", "puppiWeight")
        }
    expected = qg.build_jets(
        ak.zip(
            {
                "pt": c["pt"] * c["puppiWeight"],
                "eta": c["eta"],
                "phi": c["phi"],
                "charge": c["charge"],
            }
        )
    )
    for name in ("pfnano.root", "pfnano_rntuple.root"):
        same_jets(
            process(samples / "events" / name).jets(), expected, ("pt", "n_pf", "n_charged", "c02")
        )
    assert ak.sum(process(path, input={"puppi": False}).jets().n_pf) > ak.sum(expected.n_pf)
    assert process(path, level="particle").summary["jets"] == pytest.approx(len(expected), abs=5)


def test_nanoaod_without_constituents(samples, process):
    with pytest.raises(qg.InputError, match=r"no PFCands.*It has: .*FatJet.*PFNano"):
        process(samples / "events" / "nanoaod_no_constituents.root")


def test_energyflow_layout(samples, process):
    path = samples / "events" / "pythia_delphes_jets_200_220.npz"
    columns = process(path, max_events=30_000).columns("n_pf", "label", "ptd")
    with np.load(path) as stored:
        pt, labels = stored["X"][:30_000, :, 0], stored["y"][:30_000]
    assert columns["label"].tolist() == labels.tolist()
    assert columns["n_pf"].tolist() == (pt > 1).sum(axis=1).tolist()
    np.testing.assert_allclose(
        columns["ptd"], np.linalg.norm(pt, axis=1) / pt.sum(axis=1), rtol=1e-2
    )


def test_a_pickle_in_an_npz_is_never_loaded(tmp_path, process):
    np.savez(tmp_path / "jets.npz", X=np.array([{"a": 1}], object))
    with pytest.raises(qg.InputError, match="plain"):
        process(tmp_path / "jets.npz")


@pytest.mark.parametrize("name", ["events.root", "rntuple.root", "events.parquet"])
def test_an_ntuple_of_events_with_a_cut_on_its_own_column(tmp_path, process, name):
    events = random_events(5)
    path = write(tmp_path / name, flat(events) | {"cent": np.arange(30.0)})
    table = process(
        path,
        input=MAPPING | {"columns": {"centrality": "cent"}},
        cuts="centrality < 20",
        chunk_size=9,
    )
    same_jets(table.jets(), qg.build_jets(events[:20]))
    assert table.summary["labels"]["quark_fraction"] is None


@pytest.mark.parametrize("name", ["jets.root", "jets.parquet"])
def test_an_ntuple_of_jets_in_mev_through_the_card_that_inspect_prints(
    tmp_path, demo_events, process, name
):
    jets = process(demo_events / "dijet.root", max_events=200, pt=100).jets()
    c = jets.constituents
    branches = {
        "part_px": 1e3 * c.pt * np.cos(c.phi),
        "part_py": 1e3 * c.pt * np.sin(c.phi),
        "part_pz": 1e3 * c.pt * np.sinh(c.eta),
    }
    path = write(
        tmp_path / name,
        branches | {"part_charge": c.charge, "label": jets.label, "event": jets.entry},
    )
    (tmp_path / "card.yaml").write_text(str(qg.inspect(path)))
    qg.run(tmp_path / "card.yaml", tmp_path / "out", workers=1, progress=False)
    found = qg.JetTable.open(tmp_path / "out" / "samples" / "jets").jets()
    same_jets(found, jets, ("pt", "n_pf", "n_charged", "width", "label"))
    assert np.diff(found.event).tolist() == np.diff(jets.event).tolist()


@pytest.mark.parametrize(
    "name",
    [
        *(f"delphes/{name}.root" for name in ("sherpa_gluon_pfcandidates", "older_delphes")),
        *(
            f"events/{name}"
            for name in (
                "jewel_pbpb_dijet_recoils.hepmc.gz",
                "many_weights.hepmc",
                "no_footer.data",
            )
        ),
        *(
            f"events/{name}"
            for name in (
                "pythia_hepmc3.hepmc.zst",
                "pfnano.root",
                "pfnano_rntuple.root",
                "pythia_delphes_jets_200_220.npz",
            )
        ),
    ],
)
def test_the_card_that_inspect_prints_runs_unedited(samples, tmp_path, name):
    inspection = qg.inspect(samples / name)
    (tmp_path / "card.yaml").write_text(str(inspection))
    qg.run(tmp_path / "card.yaml", tmp_path / "out", workers=1, progress=False)
    summary = json.loads(next(tmp_path.glob("out/samples/*/summary.json")).read_text())
    (facts,) = inspection.files.values()
    assert summary["jets"] > 0
    assert (summary["events"], summary["sum_weights"]) == (
        facts.get("events", facts.get("jets")),
        pytest.approx(facts["weights"]["sum"]),
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda b: b | {"p_pt": ak.where(np.arange(30) == 17, b["p_pt"] * np.nan, b["p_pt"])},
            "entry 17: p_pt is not a finite",
        ),
        (
            lambda b: b | {"w": np.where(np.arange(30) == 4, np.inf, 1)},
            "entry 4: w is not a finite",
        ),
        (lambda b: b | {"p_eta": b["p_eta"][:, 1:]}, "as long as"),
        (
            lambda b: {k: v for k, v in b.items() if k != "p_phi"},
            "no branch 'p_phi'.*Available: p_pt",
        ),
        (lambda b: b | {"w": b["p_pt"]}, "must be one value a row"),
    ],
)
def test_bad_ntuples(tmp_path, process, change, message):
    with pytest.raises(qg.InputError, match=message):
        process(
            write(tmp_path / "bad.parquet", change(flat(random_events(6)))),
            input=MAPPING,
            chunk_size=7,
        )


def test_an_event_over_the_limit(process):
    with pytest.raises(qg.InputError, match="the limit is 500,000"):
        process(
            ak.unflatten(ak.zip(dict.fromkeys(("pt", "eta", "phi"), np.ones(500_001))), [500_001])
        )


@pytest.fixture
def files(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "run.log").write_text("not events")
    return [
        write(tmp_path / "in" / f"{seed}.root", flat(random_events(seed, 10 + seed)))
        for seed in range(3)
    ]


def test_folders_globs_lists_and_filesets_agree(files, tmp_path, process):
    (tmp_path / "list.txt").write_text("# my files\n\nin/0.root\r\nin/[12].root\n")
    fileset = {"data": {"files": {str(path): "tree" for path in files}, "metadata": {"year": 2018}}}
    (tmp_path / "fileset.json").write_text(json.dumps(fileset))
    forms = [
        files,
        tmp_path / "in",
        f"{tmp_path}/in/*.root",
        tmp_path / "list.txt",
        fileset,
        tmp_path / "fileset.json",
    ]
    found = [process(form, input=MAPPING).columns("event")["event"].tolist() for form in forms]
    assert all(events == found[0] for events in found)
    assert process(files, input=MAPPING, max_events=15).summary["events"] == 15


def test_the_same_file_twice_is_refused(files, tmp_path, process):
    with pytest.raises(qg.InputError, match="listed twice"):
        process([files[1], tmp_path / "in"], input=MAPPING)


def test_slices_combine_by_their_cross_sections(files, process):
    datasets = {
        "low": {"files": files[:2], "cross_section": 100},
        "high": {"files": files[2], "metadata": {"xsec": 3}, "label": "Gluon"},
    }
    table = process(
        datasets,
        input=MAPPING | {"variations": {"same": "w"}},
        cuts="rank == 0",
        pt=1,
        eta=9,
        chunk_size=4,
    )
    jets = table.jets()
    assert [ak.sum(jets.weight[jets.dataset == name]) for name in datasets] == pytest.approx(
        [100, 3]
    )
    assert ak.all(jets.variations.same == jets.weight)
    assert [
        table.histogram(name).sum(flow=True).value for name in ("n_pf", "n_pf_gluon")
    ] == pytest.approx([103, 3])
    assert table.histogram("n_pf").sum(flow=True).variance == pytest.approx(ak.sum(jets.weight**2))
    with pytest.raises(qg.InputError, match="no cross section while others do"):
        process(datasets | {"high": files[2]}, input=MAPPING)


def test_a_skim_is_normalised_by_the_events_before_it(samples, files, process):
    path = samples / "events" / "pfnano.root"
    with uproot.open(path) as file:
        generated = ak.sum(file["Runs"]["genEventSumw"].array())
    assert process(path, cross_section=7).jets().weight[0] == pytest.approx(7 / generated)
    plain, skim = (
        process(files, input=MAPPING, **options).jets().weight
        for options in ({}, {"cross_section": 2, "sum_weights": 500})
    )
    np.testing.assert_allclose(skim, plain * 2 / 500)
    with pytest.raises(qg.InputError, match="Give `sum_weights`"):
        process(files, input=MAPPING | {"rows": "jets"}, cross_section=2)


@pytest.mark.parametrize(
    ("field", "factor", "message"),
    [
        ("p_pt", 1e3, "look like MeV"),
        ("p_phi", 57.3, "in radians"),
        ("w", 0, "every event weight is zero"),
    ],
)
def test_implausible_values(tmp_path, process, field, factor, message):
    branches = flat(random_events(7))
    with pytest.raises(qg.InputError, match=message):
        process(
            write(tmp_path / "a.parquet", branches | {field: branches[field] * factor}),
            input=MAPPING,
        )


def test_inspect_proposes_the_particles_of_events_and_not_their_jets(tmp_path):
    events = random_events(8)
    jets = {f"jet_{name}": events.particles[name][:, :2] for name in ("pt", "eta", "phi")}
    tracks = {f"trk{name.capitalize()}": events.particles[name] for name in ("pt", "eta", "phi")}
    path = write(
        tmp_path / "a.parquet",
        jets | tracks | {"mcEventWeight": events.weight, "label": np.ones(30)},
    )
    particles = {"pt": "trkPt", "eta": "trkEta", "phi": "trkPhi"}
    assert qg.inspect(path).card["samples"]["a"]["input"] == {
        "particles": particles,
        "weight": "mcEventWeight",
    }
