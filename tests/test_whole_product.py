"""The installed package, the demo and the scripts that users copy."""

import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import qganalysis as qg

ROOT = Path(__file__).parent.parent


def script(path, *arguments):
    return subprocess.run(
        [sys.executable, ROOT / path, *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def test_the_public_names():
    assert qg.__all__ == sorted(
        [
            "InputError",
            "UntrustworthyError",
            "JetProcessor",
            "JetTable",
            "Observable",
            "build_jets",
            "calibrate",
            "demix",
            "demo",
            "evaluate",
            "export_hepdata",
            "fit_topics",
            "generate",
            "inspect",
            "load_tagger",
            "modification",
            "observable",
            "per_jet_mean",
            "process",
            "read_histogram",
            "read_performance",
            "read_topics",
            "run",
            "score",
            "train",
            "transfer_matrix",
        ]
    )
    assert all(getattr(qg, name).__doc__ for name in qg.__all__)


def test_the_demo_sample_matches_its_checksums(demo_events):
    for line in (ROOT / "data" / "demo" / "SHA256SUMS").read_text().splitlines():
        checksum, name = line.split()
        assert hashlib.sha256((demo_events / name).read_bytes()).hexdigest() == checksum


def test_the_reference_page_is_current():
    assert script("docs/make_reference.py", "--print") == (
        ROOT / "docs" / "reference.md"
    ).read_text(encoding="utf-8")


def test_a_users_own_processor(demo_events):
    quark, gluon = map(
        float,
        re.findall(
            r"jets: (\S+)", script("processors/own_processor.py", demo_events / "dijet.root")
        ),
    )
    # Protons hold more up quarks than down.
    assert quark > 0.03 > abs(gluon)


@pytest.mark.slow
def test_the_demo_from_a_wheel_in_a_new_environment(wheel, tmp_path):
    assert wheel.stat().st_size < 25e6
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    subprocess.run(
        [
            tmp_path / "env/bin/pip",
            "install",
            "--quiet",
            "--constraint",
            ROOT / "constraints.txt",
            wheel,
        ],
        check=True,
    )
    subprocess.run(
        [tmp_path / "env/bin/qganalysis", "demo"],
        check=True,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": ""},
    )
    output = tmp_path / "demo-output"
    for name in ("xgboost", "lola"):
        metrics = json.loads((output / "taggers" / name / "metrics.json").read_text())
        assert metrics["auc"] > metrics["n_pf_alone"]["auc"]
    fit = json.loads((output / "topics" / "multiplicity" / "topics.json").read_text())
    for method in (fit, fit["cross_checks"]["skewnormal"], fit["cross_checks"]["anchor"]):
        for sample in "ab":
            assert method[f"fraction_{sample}"]["value"] == pytest.approx(
                fit[f"labelled_fraction_{sample}"]["value"], abs=0.1
            )
    page = (output / "report.html").read_text()
    assert all(
        text in page
        for text in ("labelled quark fraction", "skewnormal", "Modification: quenching")
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("option", "folder", "output"),
    [
        ("--events", "pyquen", "heavy_ion"),
        ("--histograms", "histograms/pyquen", "heavy_ion_published"),
    ],
)
def test_the_heavy_ion_study(samples, tmp_path, option, folder, output):
    table = script(
        "processors/heavy_ion/study.py",
        option,
        samples / folder,
        "--quick",
        "--work",
        tmp_path,
        "--plots",
        tmp_path,
    )
    biases = [float(value) for value in re.findall(r"([+-][\d.]+) ±", table)]
    assert len(biases) >= 4
    assert max(map(abs, biases)) < 0.35
    assert (
        len(list(tmp_path.glob(f"{output}/modifications/*/modification_zg.pdf")))
        == len(biases) // 4
    )


@pytest.mark.slow
def test_the_calibration_study(samples, program, tmp_path):
    program("Sherpa")
    pythia = samples / "events" / "pythia_delphes_jets_200_220.npz"
    table = script(
        "processors/calibration/study.py",
        "--pythia",
        pythia,
        "--quick",
        "--work",
        tmp_path,
        "--plots",
        tmp_path,
    )
    rows = re.findall(r"\| ([\d.]+)–([\d.]+) \| ([\d.]+) \|", table)
    assert len(rows) == 4
    assert all(float(low) < float(labelled) < float(high) for low, high, labelled in rows)
    assert (tmp_path / "tagger_calibration" / "by_score_scale_factors.json").exists()
