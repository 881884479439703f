"""Runs every example of docs/tutorials.md, in order, in one folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = Path(__file__).parent.parent / "docs" / "tutorials.md"


@pytest.mark.slow
def test_the_tutorials(demo_events, tmp_path):
    for file in demo_events.glob("*.root"):
        (tmp_path / file.name).symlink_to(file)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    for language, code in re.findall(
        r"```(\w+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL
    ):
        if language == "yaml":
            (tmp_path / "card.yaml").write_text(code)
        else:
            program = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
            subprocess.run([*program, code], cwd=tmp_path, env=environment, check=True)
    for made in (
        "tagger/plots/roc.pdf",
        "roc.pdf",
        "hepdata/submission.tar.gz",
        "quenching/modification.csv",
    ):
        assert (tmp_path / made).stat().st_size > 500
    assert "Calibration: efficiencies" in (tmp_path / "analysis" / "report.html").read_text()


def test_each_role_needs_at_most_ten_lines_or_three_commands():
    blocks = re.findall(r"```(sh|python)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    assert len(blocks) >= 5
    for language, code in blocks:
        assert len([line for line in code.splitlines() if line]) <= (3 if language == "sh" else 10)
