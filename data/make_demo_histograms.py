"""Remake the demo's pp and PbPb histograms from PYQUEN events (see README.md in this folder).

python data/make_demo_histograms.py PYQUEN_FOLDER
"""

import sys
import tempfile
from pathlib import Path

import yaml

import qganalysis as qg
from qganalysis.io.histogram_files import write_root_histograms

ROOT = Path(__file__).parent.parent
TARGET = ROOT / "qganalysis" / "workflow" / "demo_sample"
NAMES = [
    f"{name}{label}"
    for name in ("n_pf", "shape", "fragmentation", "mass", "zg")
    for label in ("", "_quark", "_gluon")
]

if __name__ == "__main__":
    card = yaml.safe_load((ROOT / "processors" / "heavy_ion" / "card.yaml").read_text())
    for name, sample in card["samples"].items():
        with tempfile.TemporaryDirectory() as scratch:
            events = Path(sys.argv[1]) / f"{name}.root"
            table = qg.process(events, scratch, selection=sample["selection"], **card["jets"])
            write_root_histograms(
                TARGET / f"pyquen_{name}.root", {n: table.histogram(n) for n in NAMES}
            )
