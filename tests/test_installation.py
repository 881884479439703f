"""The package where it is installed: read-only, and with a contributor's additions."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import pytest

import qganalysis as qg

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parent / "extensions"
#: For each example: its folder, the file that names it, the text there, and what goes after it.
ADDITIONS = {
    "moments.py": ("jets/observables", "__init__.py", '"profiles"', ', "moments"'),
    "json_lines.py": ("io", "formats.py", '"hepmc"', ', "json_lines"'),
    "deep_sets.py": (
        "taggers",
        "settings.py",
        "MODELS = {",
        '"deep_sets": "qganalysis.taggers.deep_sets:DeepSets",',
    ),
    "tails.py": (
        "topics",
        "settings.py",
        "ESTIMATORS = {",
        '"tails": "qganalysis.topics.tails:Tails",',
    ),
}


@pytest.fixture
def copy(tmp_path):
    """A copy of the package, which is the one imported by a program run in its parent folder."""
    leave_out = shutil.ignore_patterns("__pycache__", "demo_sample")
    return shutil.copytree(Path(qg.__file__).parent, tmp_path / "qganalysis", ignore=leave_out)


def test_each_kind_of_addition_takes_one_file_and_one_line(copy, cli, tables, demo_events):
    for name, (folder, register, after, line) in ADDITIONS.items():
        shutil.copy(EXAMPLES / name, copy / folder)
        text = (copy / folder / register).read_text(encoding="utf-8")
        assert text.count(after) == 1
        (copy / folder / register).write_text(text.replace(after, after + line), encoding="utf-8")
    here = copy.parent

    jets = tables[1].jets()[:300]
    ak.to_json(
        ak.Array({"particles": jets.constituents}), here / "events.jsonl", line_delimited=True
    )
    cli("process", "events.jsonl", "-o", "jets", "--workers", 1, cwd=here)
    z = jets.constituents.pt / ak.sum(jets.constituents.pt, axis=1)
    found = qg.JetTable.open(here / "jets").columns("z_cubed")["z_cubed"]
    assert np.median(np.abs(found - ak.sum(z**3, axis=1).to_numpy())) < 1e-6

    cli("train", tables[1].folder, "--model", "deep_sets", "--epochs", 2, "-o", "tagger", cwd=here)
    assert json.loads((here / "tagger" / "metrics.json").read_text())["auc"] > 0.8

    samples = [f"{demo_events}/pyquen_pp_{name}.root:n_pf" for name in ("photonjet", "dijet")]
    cli("topics", *samples, "--method", "tails", "--cross-check", "ratio", "-o", "fit", cwd=here)
    fit = json.loads((here / "fit" / "topics.json").read_text())
    by_ratio = fit["cross_checks"]["ratio"]["fraction_a"]["value"]
    assert fit["fraction_a"]["value"] == pytest.approx(by_ratio, abs=0.1)


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_a_read_only_install(copy, demo_events, process, home_is_writable):
    here, events = copy.parent, demo_events / "dijet.root"
    cache = (here if home_is_writable else copy) / "cache"
    read_only = 'mount --bind -o ro qganalysis qganalysis && exec "$@"'
    command = ["-m", "qganalysis", "process", events, "--max-events", "200", "-o", "jets"]
    subprocess.run(
        ["unshare", "--mount", "sh", "-c", read_only, "sh", sys.executable, *command],
        check=True,
        cwd=here,
        env=os.environ | {"XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""},
    )
    assert not list(copy.rglob("*.nbi"))
    assert any(cache.rglob("*.nbi")) == home_is_writable
    tables = (qg.JetTable.open(here / "jets"), process(events, max_events=200))
    np.testing.assert_array_equal(*(table.columns("c02")["c02"] for table in tables))
