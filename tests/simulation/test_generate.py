"""`generate`, with the real programs."""

import json
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy import stats

import qganalysis as qg
from qganalysis.simulation.programs import Program
from qganalysis.simulation.samples import SAMPLES

slow = pytest.mark.slow


@pytest.fixture
def generate(program, tmp_path):
    program("DelphesPythia8")
    made = iter(range(100))
    return lambda sample, **options: qg.generate(
        sample, tmp_path / str(next(made)), progress=False, **options
    )


def rows(table):
    return pq.read_table(table.folder / "jets")


@slow
def test_a_seed_repeats_exactly_whatever_the_workers_and_the_kept_files_agree(generate, process):
    options = {"events": 1000, "pt": (100, 300)}
    first = generate("gluon", seed=1, workers=2, keep_events=True, **options)
    again, other = (
        generate("gluon", seed=seed, workers=1, level="detector", **options) for seed in (1, 2)
    )
    assert rows(first["detector"]).equals(rows(again["detector"]))
    assert not set(rows(other["detector"])["event"].to_pylist()) & set(
        rows(again["detector"])["event"].to_pylist()
    )
    summary = first["particle"].summary
    assert (
        summary["events"],
        summary["labels"]["quark"],
        summary["generation"]["versions"]["pythia"],
    ) == (1000, 0, "8.312")
    assert summary["sum_weights"] == pytest.approx(summary["generation"]["cross_section_pb"])
    kept = process(
        first["particle"].folder.parent / "events",
        selection="dijet",
        pt=(100, 300),
        level="particle",
    )
    assert kept.jets(["event", "pt"]).tolist() == first["particle"].jets(["event", "pt"]).tolist()
    assert kept.summary["labels"]["gluon"] > 0.7 * kept.summary["jets"]


@slow
def test_the_lean_card_gives_the_stock_cards_distributions(generate):
    stock = Program.find("DelphesPythia8").stock_card("atlas")
    lean, full = (
        generate("quark", events=1000, detector=card, pt=(100, 400), parton_cut=1)
        for card in ("atlas", str(stock))
    )
    # The generator's events are the same; only the detector's random numbers differ.
    assert (
        lean["particle"].jets(["pt", "n_pf"]).tolist()
        == full["particle"].jets(["pt", "n_pf"]).tolist()
    )
    # So a tagger trained with one detector knows its training events with the other.
    assert lean["particle"].jets(["event"]).tolist() == full["particle"].jets(["event"]).tolist()
    for name in ("n_pf", "width", "pt", "met"):
        assert (
            stats.ks_2samp(
                *(tables["detector"].columns(name)[name] for tables in (lean, full))
            ).pvalue
            > 0.01
        )


@slow
@pytest.mark.parametrize("sample", [name for name in SAMPLES if name not in ("quark", "gluon")])
def test_every_sample_gives_its_kind_of_jet(generate, sample):
    options = {} if sample.startswith("zprime") else {"pt": 150, "parton_cut": 1}
    table = generate(
        sample,
        events=400,
        level="detector",
        detector="cms" if sample == "dijet" else "atlas",
        workers=1,
        **options,
    )["detector"]
    low, high = {"dijet": (0.15, 0.55), "hinv": (0.2, 0.6)}.get(sample, (0.7, 1))
    assert low < table.summary["labels"]["quark_fraction"] <= high
    assert (np.median(table.columns("met")["met"]) > 150) == (sample in ("hinv", "znunu"))


@slow
def test_the_invisible_higgs_boson_has_the_whole_production_rate(generate, tmp_path):
    options = {"events": 900, "pt": 200, "level": "detector"}
    invisible = generate("hinv", **options)["detector"].summary["generation"]
    lines = invisible["generator_card"].splitlines()
    (tmp_path / "all.cmnd").write_text("\n".join(line for line in lines if "Channel" not in line))
    standard = generate("custom", generator_card=tmp_path / "all.cmnd", **options)["detector"]
    expected = standard.summary["generation"]["cross_section_pb"]
    assert invisible["cross_section_pb"] == pytest.approx(expected, rel=0.1)


@slow
def test_a_finished_sample_is_reused_only_with_its_own_settings(program, tmp_path, monkeypatch):
    program("DelphesPythia8")
    options = {"events": 100, "pt": 100, "level": "detector", "reuse": True, "progress": False}
    made = qg.generate("quark", tmp_path, **options)["detector"]
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("QGANALYSIS_PROGRAMS", raising=False)
    assert qg.generate("quark", tmp_path, **options)["detector"].summary == made.summary
    for change in (
        {"seed": 1},
        {"events": 101},
        {"radius": 0.5},
        {"level": None},
        {"reuse": False},
    ):
        with pytest.raises(qg.InputError, match="not installed"):
            qg.generate("quark", tmp_path, **options | change)
    made.parts[0].unlink()
    with pytest.raises(qg.InputError, match="not installed"):
        qg.generate("quark", tmp_path, **options)


@slow
def test_sherpa(generate, program):
    program("Sherpa")
    summary = generate("gluon", generator="sherpa", events=200, pt=200, parton_cut=0.9)[
        "detector"
    ].summary
    assert (summary["generators"], summary["generation"]["versions"]["sherpa"]) == (
        {"sherpa": 200},
        "2.2.16",
    )
    assert 2e4 < summary["generation"]["cross_section_pb"] < 1e5


@slow
def test_an_interrupted_run_keeps_its_batches(generate, tmp_path):
    command = [
        sys.executable,
        "-m",
        "qganalysis",
        "generate",
        "znunu",
        "--events",
        "2000",
        "--workers",
        "1",
        "-o",
        tmp_path / "out",
    ]
    # A test run that was started in the background would pass on its deafness to Ctrl-C.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, preexec_fn=listen) as first:
        while not (notes := list(tmp_path.glob("out/detector/.*.partial/.checkpoints/*.json"))):
            assert first.poll() is None
            time.sleep(0.02)
        first.send_signal(signal.SIGINT)
    assert not (tmp_path / "out" / "detector" / "summary.json").exists()
    # A mark that only the kept batch can carry into the result.
    notes[0].write_text(json.dumps(json.loads(notes[0].read_text()) | {"seed": -1}))
    subprocess.run(command, check=True, capture_output=True)
    assert (
        qg.JetTable.open(tmp_path / "out" / "particle").summary["generation"]["batch_seeds"][0]
        == -1
    )
    assert rows(qg.JetTable.open(tmp_path / "out" / "detector")).equals(
        rows(generate("znunu", events=2000)["detector"])
    )


@slow
@pytest.mark.parametrize(
    ("card", "message"),
    [
        ("Beams:eCM = 14000", "(?s)DelphesPythia8 .*no process switched on"),
        ("Hard:nonsense = on", "(?s)Its log says:.*(?i:error)"),
    ],
)
def test_a_failing_generator_is_quoted(generate, tmp_path, card, message):
    (tmp_path / "mine.cmnd").write_text(card)
    with pytest.raises(qg.InputError, match=message):
        generate("custom", events=10, generator_card=tmp_path / "mine.cmnd")


def test_a_missing_program_comes_with_its_install_command(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("QGANALYSIS_PROGRAMS", raising=False)
    with pytest.raises(qg.InputError, match=r"micromamba create .*environment\.yml"):
        qg.generate("quark", tmp_path / "out", events=10)
    with pytest.raises(qg.InputError, match="Sherpa makes quark, gluon, dijet"):
        qg.generate("hinv", tmp_path / "out", events=10, generator="sherpa")
