import json
import subprocess
import sys

import pytest

import qganalysis as qg
from qganalysis.workflow.card import read_card

NAME = "_a<b>$x_1$ \\frac{"
CARD = """
title: <script>alert(1)</script>
jets: {{pt: [200, 260]}}
observables: mine.py:hardest_pt
samples:
  '{name}': {{files: {events}/photonjet.root, selection: photonjet, max_events: 4000}}
  dijet: {{files: {events}/dijet.root, selection: dijet, max_events: 4000}}
taggers:
  lda: {{test_fraction: 0.6}}
topics:
  fit: {{a: '{name}', b: dijet, observable: lda, demix: hardest_pt, cross_checks: anchor}}
"""
MINE = """
import hist
import qganalysis as qg

@qg.observable(hist.axis.Regular(26, 0, 260), "$p_T$ of the hardest [GeV]", version="{version}")
def hardest_pt(jets):
    return jets.constituents.pt[jets.constituents.offsets[:-1]] * {version}
"""


def test_a_card_runs_and_reruns_only_what_changed(cli, demo_events, tmp_path):
    card, out = tmp_path / "card.yaml", tmp_path / "out"
    card.write_text(CARD.format(name=NAME, events=demo_events))
    (tmp_path / "mine.py").write_text(MINE.format(version=1))
    cli("run", card, "-o", out, "--workers", 2)
    page = (out / "report.html").read_text()
    assert "<script>" not in page
    assert "<b>" not in page
    assert "_a&lt;b&gt;$x_1$" in page
    assert 'src="data:image/png;base64,' in page
    fit = json.loads((out / "topics" / "fit" / "topics.json").read_text())
    assert (fit["converged"], fit["samples"][0], list(fit["cross_checks"])) == (
        True,
        NAME,
        ["anchor"],
    )

    def written():
        records = (
            "samples/dijet/summary.json",
            "taggers/lda/metrics.json",
            "topics/fit/topics.json",
        )
        return [(out / name).stat().st_mtime_ns for name in records]

    def changed():
        before = written()
        qg.run(card, out, workers=1, progress=False)
        return [old != new for old, new in zip(before, written(), strict=True)]

    assert changed() == [False, False, False]
    card.write_text(card.read_text().replace("test_fraction: 0.6", "test_fraction: 0.7"))
    assert changed() == [False, True, True]
    (tmp_path / "mine.py").write_text(MINE.format(version=0.5))
    assert changed() == [True, True, True]


def test_the_commands_in_turn(cli, demo_events, tmp_path):
    for name in ("photonjet", "dijet"):
        cli(
            "process",
            demo_events / f"{name}.root",
            "-o",
            name,
            "--selection",
            name.upper(),
            "--pt",
            200,
            260,
            "--max-events",
            3000,
            "--set",
            "z_cut=0.2",
            "--cut",
            "abs(eta) < 2",
            cwd=tmp_path,
        )
    summary = json.loads((tmp_path / "dijet" / "summary.json").read_text())
    assert (summary["events"], summary["definition"]["z_cut"], summary["cut_flow"][-1]["step"]) == (
        3000,
        0.2,
        "abs(eta) < 2",
    )
    assert (
        "AUC 0.8"
        in cli(
            "train",
            "photonjet",
            "dijet",
            "-o",
            "model",
            "--feature",
            "full",
            cwd=tmp_path,
        ).stdout
    )
    cli("export", "model", "-o", "model.onnx", cwd=tmp_path)
    assert (
        "quark fraction of dijet"
        in cli("topics", "photonjet", "dijet", "-o", "fit", "--demix", "zg", cwd=tmp_path).stdout
    )
    fit = json.loads((tmp_path / "fit" / "topics.json").read_text())
    assert set(fit["kappa_ab"]) == {
        "value",
        "error",
        "interval_68",
        "interval_95",
        "upper_bound_only",
    }
    assert (
        "cannot be told apart"
        in cli(
            "topics",
            "dijet/histograms.root:n_pf",
            "dijet/histograms.root:n_pf",
            "-o",
            "same",
            status=3,
            cwd=tmp_path,
        ).stderr
    )
    assert (
        "Available: pt, "
        in cli(
            "topics",
            "dijet/histograms.root:npf",
            "dijet/histograms.root:n_pf",
            "-o",
            "x",
            status=2,
            cwd=tmp_path,
        ).stderr
    )


def test_a_file_that_fails_in_a_worker_gives_one_message(cli, demo_events, tmp_path):
    content = bytearray((demo_events / "photonjet.root").read_bytes())
    content[1_000_000:1_400_000] = bytes(400_000)
    (tmp_path / "bad.root").write_bytes(content)
    message = cli(
        "process", tmp_path / "bad.root", "-o", tmp_path / "out", "--workers", 2, status=2
    ).stderr
    assert "bad.root: cannot be read" in message
    assert not list(tmp_path.glob("out/[!.]*"))


def test_help_imports_nothing_heavy():
    code = "import sys, qganalysis.cli; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "torch", "coffea", "matplotlib", "pydantic"} & set(modules)


CLEAN = (
    "jets:\n  pt: [100, 200]\nsamples:\n  a: {files: a.root, selection: dijet, max_events: 1000}\n"
)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "# My analysis\n\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("jets", "Jets").replace("dijet", "DiJet").replace("max_events", "max-events"),
        CLEAN.replace("1000", "1e3").replace("[100", "[0100") + "taggers:\n",
    ],
)
def test_cards_as_people_save_them(tmp_path, saved):
    (tmp_path / "clean.yaml").write_text(CLEAN)
    (tmp_path / "saved.yaml").write_bytes(saved.encode())
    assert read_card(tmp_path / "saved.yaml") == read_card(tmp_path / "clean.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("selection", "selecton"),
            "samples.a: no key 'selecton'. Did you mean 'selection'",
        ),
        (CLEAN.replace("[100, 200]", "[200, 100]"), "jets: pt: the minimum 200"),
        (CLEAN + "jets: {}\n", "line 5: the key 'jets' is given twice"),
        (CLEAN.replace("  pt", "\tpt"), "spaces, not tabs"),
        (CLEAN + "taggers: {lola: {samples: b}}", "taggers.lola: no sample 'b'"),
        (CLEAN, "a.root: no such file"),
        ("title: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("", "a card is YAML"),
        ("#" * 5_000_000, "limit of 4 MB"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{k}: &a{k} [{f'*a{k - 1},' * 9}]\n" for k in range(1, 12)),
            "aliases expand",
        ),
    ],
    ids=lambda text: text[-25:],
)
def test_bad_cards_are_refused_before_any_work(tmp_path, text, message):
    (tmp_path / "card.yaml").write_text(text)
    with pytest.raises(qg.InputError, match=message):
        qg.run(tmp_path / "card.yaml", tmp_path / "out")
    assert not (tmp_path / "out").exists()
