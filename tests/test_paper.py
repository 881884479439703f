"""The three studies of the tagging paper at their quick size, and the page that quotes them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
STUDIES = ("pure_samples", "monojets", "resonances")
WITH_ERROR = r"\d+\.\d+ ± \d+\.\d+"


def first_value(table, row):
    return float(
        re.search(rf"\| {re.escape(row)} +\|[^\d]* ([\d.]+) ±", table.read_text("utf-8"))[1]
    )


@pytest.mark.slow
def test_the_studies_make_every_committed_file(program, tmp_path):
    program("Sherpa")
    plots = tmp_path / "quick" / "plots"
    for study in STUDIES:
        command = ["-m", f"processors.{study}.study", "--quick", "--work", tmp_path]
        subprocess.run([sys.executable, *command], check=True, cwd=ROOT)
        made, committed = ({p.name for p in (f / study).iterdir()} for f in (plots, ROOT / "plots"))
        assert made == committed
    assert 0.75 < first_value(plots / "pure_samples" / "taggers.md", "LoLa") < 0.9
    # Less than for pure samples, but on the same side of a half.
    assert 0.55 < first_value(plots / "monojets" / "table2_right.md", "200–250") < 0.78
    assert 0.55 < first_value(plots / "resonances" / "resonances.md", "750 GeV, leading jet") < 0.8


def test_the_page_quotes_the_committed_results():
    results = "".join(
        path.read_text("utf-8")
        for study in STUDIES
        for path in (ROOT / "plots" / study).glob("*.md")
    )
    quoted = set(re.findall(WITH_ERROR, (ROOT / "docs" / "paper.md").read_text("utf-8")))
    assert len(quoted) > 20
    assert quoted <= set(re.findall(WITH_ERROR, results))
