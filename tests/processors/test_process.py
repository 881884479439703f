import json

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import pytest
import uproot
from coffea import nanoevents, processor
from coffea.nanoevents import BaseSchema, DelphesSchema, PFNanoAODSchema
from made_events import random_events

import qganalysis as qg


def run(instance, path, schema, tree="Delphes"):
    runner = processor.Runner(
        processor.IterativeExecutor(status=False), schema=schema, chunksize=20, metadata_cache={}
    )
    return runner({"sample": [str(path)]}, instance, treename=tree)


def test_chunks_and_workers_change_nothing(demo_events, process):
    options = {"max_events": 3000, "cross_section": 7.0}
    first, second = (
        process(demo_events / "dijet.root", **options),
        process(demo_events / "dijet.root", chunk_size=701, workers=2, **options),
    )
    assert len(second.parts) == 5
    assert pq.read_table(first.folder / "jets").equals(pq.read_table(second.folder / "jets"))
    for name in ("width", "zg_quark", "shape"):
        np.testing.assert_allclose(
            first.histogram(name).values(flow=True),
            second.histogram(name).values(flow=True),
            rtol=1e-10,
        )


def test_histograms_are_those_of_the_table(tables):
    table = tables[1]
    c = table.columns("n_pf", "label", "fragmentation")
    np.testing.assert_array_equal(
        table.histogram("n_pf_gluon").values(),
        np.bincount(c["n_pf"][c["label"] == 0], minlength=200),
    )
    per_jet = c["fragmentation"][c["label"] == 1].astype(float)
    np.testing.assert_allclose(
        table.histogram("fragmentation_quark").values(), per_jet.mean(axis=0)
    )
    np.testing.assert_allclose(
        table.histogram("fragmentation_quark").variances(), per_jet.var(axis=0) / len(per_jet)
    )


@pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore::RuntimeWarning", "ignore::FutureWarning"
)
@pytest.mark.parametrize(
    ("name", "schema", "tree"),
    [
        ("delphes/sherpa_gluon_atlas.root", BaseSchema, "Delphes"),
        ("delphes/sherpa_gluon_atlas.root", DelphesSchema, "Delphes"),
        ("delphes/older_delphes.root", BaseSchema, "Delphes"),
        ("events/pfnano.root", PFNanoAODSchema, "Events"),
    ],
)
def test_a_users_own_runner_gives_the_same(samples, process, name, schema, tree):
    table = process(samples / name, selection="dijet")
    result = run(qg.JetProcessor(selection="dijet"), samples / name, schema, tree)["sample"]
    assert result["counts"]["events"] == table.summary["events"]
    np.testing.assert_allclose(
        result["histograms"]["c02"]["nominal", "gluon", :].values(),
        table.histogram("c02_gluon").values(),
    )

    def own(events):
        return {"events": qg.build_jets(events, selection="dijet").event.tolist()}

    assert (
        sorted(run(own, samples / name, schema, tree)["events"])
        == table.columns("event")["event"].tolist()
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_slice_of_a_chunk_is_refused(demo_events):
    with pytest.raises(Exception, match="Select with a mask"):
        run(
            lambda events: {"n": len(qg.build_jets(events[5:]))},
            demo_events / "dijet.root",
            BaseSchema,
        )


def test_an_empty_selection_says_where_the_jets_went(demo_events, process, tmp_path):
    with pytest.raises(qg.InputError, match=r"selection is empty.*after 'pT > 5000 GeV'"):
        process(demo_events / "dijet.root", pt=5000, max_events=100)
    assert not any(tmp_path.iterdir())


def test_a_damaged_or_newer_table_is_refused(demo_events, process):
    table = process(demo_events / "dijet.root", max_events=100)
    content = bytearray(table.parts[0].read_bytes())
    content[500] ^= 0xFF
    table.parts[0].write_bytes(content)
    with pytest.raises(qg.InputError, match="damaged"):
        table.jets()
    (table.folder / "summary.json").write_text(json.dumps(table.summary | {"format_version": 99}))
    with pytest.raises(qg.InputError, match="newer than this release"):
        qg.JetTable.open(table.folder)


def test_constituents_are_hardest_first_and_sum_to_the_jet(tables):
    jets = tables[0].jets()[:500]
    c = jets.constituents
    assert ak.all(c.pt[:, :-1] >= c.pt[:, 1:])
    total = np.hypot(ak.sum(c.pt * np.cos(c.phi), axis=1), ak.sum(c.pt * np.sin(c.phi), axis=1))
    np.testing.assert_allclose(total, jets.pt, rtol=1e-5)


def test_skipped_files_are_listed_and_left_out_of_the_normalisation(demo_events, process, tmp_path):
    good = demo_events / "dijet.root"
    content = bytearray((demo_events / "photonjet.root").read_bytes())
    (tmp_path / "cut.root").write_bytes(content[:100_000])
    # This one opens, and its first chunks read well.
    content[1_000_000:1_400_000] = bytes(400_000)
    (tmp_path / "holed.root").write_bytes(content)
    files, options = (
        [tmp_path / "cut.root", tmp_path / "holed.root", good],
        {"cross_section": 2, "chunk_size": 3000, "pt": 255},
    )
    with pytest.raises(qg.InputError, match="truncated"):
        process(files, **options)
    table, clean = process(files, skip_bad_files=True, **options), process(good, **options)
    assert list(table.summary["skipped_files"]) == [str(path) for path in files[:2]]
    assert "holed.root" in str(table)
    assert table.columns("weight")["weight"].tolist() == clean.columns("weight")["weight"].tolist()
    assert table.histogram("n_pf").sum().value == pytest.approx(clean.histogram("n_pf").sum().value)


def test_many_small_files_are_checked_like_a_few(process, tmp_path):
    def write(seed, fields=("pt", "eta", "phi")):
        with uproot.recreate(tmp_path / f"{seed:02d}.root") as file:
            branches = {name: random_events(seed, 3).particles[name] for name in fields}
            file.mktree("tree", {name: values.type.content for name, values in branches.items()})
            file["tree"].extend(branches)

    mapping = {"particles": {name: name for name in ("pt", "eta", "phi")}}
    for seed in range(15):
        write(seed)
    expected = [
        pt
        for seed in range(15)
        for pt in qg.build_jets(random_events(seed, 3).particles[["pt", "eta", "phi"]]).pt
    ]
    assert process(f"{tmp_path}/*.root", input=mapping).jets().pt.tolist() == expected
    write(14, ("pt", "eta"))
    with pytest.raises(qg.InputError, match=r"14\.root: no branch 'phi'"):
        process(f"{tmp_path}/*.root", input=mapping)


def test_shifts_are_tables_of_their_own_and_entries_of_the_variation_axis(demo_events, process):
    shifts = {"jes": {"energy_scale": 1.03}, "tracks": {"track_loss": 0.1}}
    table = process(
        demo_events / "dijet.root", max_events=1500, pt=206, shifts=shifts, cross_section=3
    )
    lower = process(
        demo_events / "dijet.root", max_events=1500, pt=200, shifts=shifts, chunk_size=400
    )
    np.testing.assert_allclose(
        table.shifts["jes"].columns("pt")["pt"], 1.03 * lower.columns("pt")["pt"]
    )
    assert table.histogram("n_pf_variations")["jes", sum].value == pytest.approx(
        lower.summary["jets"] * 3 / 1500
    )
    lost = table.shifts["tracks"].columns("n_charged", "pt")
    assert (
        lost["pt"].tolist() == lower.shifts["tracks"].where("pt > 206").columns("pt")["pt"].tolist()
    )
    assert lost["n_charged"].mean() / table.columns("n_charged")[
        "n_charged"
    ].mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("schema", [nanoevents.BaseSchema, nanoevents.DelphesSchema])
def test_selected_nanoevents_keep_their_identity(samples, process, schema):
    file = samples / "delphes" / "sherpa_gluon_atlas.root"
    events = nanoevents.NanoEventsFactory.from_root(
        {str(file): "Delphes"}, schemaclass=schema, entry_start=7
    ).events()
    entries = np.arange(7, 7 + len(events))
    chosen = np.flatnonzero(entries % 3 == 0)[::-1]
    jets = qg.build_jets(events[chosen])
    table = process(file).jets()
    expected = table[np.isin(table.entry, entries[chosen])]
    fields = ["event", "entry", "rank", "pt", "label"]
    assert len(expected) > 10
    assert jets[np.lexsort((jets.rank, jets.entry))][fields].tolist() == expected[fields].tolist()
    assert entries[chosen][jets.event_index].tolist() == jets.entry.tolist()
    with pytest.raises(qg.InputError, match="entry numbers are lost"):
        qg.build_jets(events[2:9])
