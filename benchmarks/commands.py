"""Every command and its Python call, on a small and a large input, cold and warm.

python benchmarks/commands.py [COMMAND...]

The events are made here, with the CMS card and at 300 GeV, unlike those of any other benchmark.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time

from measuring import SCRATCH, command

import qganalysis as qg

SIZES = {"small": 6_000, "large": 60_000}
SAMPLES = ("photonjet", "dijet")
MADE = {"pt": 300, "detector": "cms", "level": "detector", "parton_cut": 0.95}
CARD = """
samples:
  photonjet: {files: made_photonjet/events, selection: photonjet, pt: 300}
  dijet: {files: made_dijet/events, selection: dijet, pt: 300}
taggers: {xgboost: {}}
topics: {fractions: {a: photonjet, b: dijet, cross_checks: []}}
"""
#: Each command's arguments and its Python call, in an order in which each finds its inputs.
COMMANDS = {
    "inspect": ("made_dijet/events", "inspect('made_dijet/events')"),
    "process": (
        "made_dijet/events -o jets --selection dijet --pt 300 inf",
        "process('made_dijet/events', 'jets', selection='dijet', pt=300)",
    ),
    "train": ("a b -o tagger", "train(['a', 'b'], 'tagger')"),
    "score": ("tagger b -o scored", "score('tagger', 'b', 'scored')"),
    "matrix": ("a=a b=b -o matrix", "transfer_matrix(dict(a='a', b='b'), 'matrix')"),
    "topics": ("a b -o fit", "fit_topics('a', 'b', 'fit')"),
    "calibrate": ("a b --tagger width -o cal", "calibrate('a', 'b', 'cal', tagger='width')"),
    "export": ("fit -o hepdata", "export_hepdata('fit', 'hepdata')"),
    "run": ("card.yaml -o fresh", "run('card.yaml', 'fresh')"),
    "generate": (
        "dijet --events {events} --pt 300 inf --detector cms --level detector -o fresh",
        "generate('dijet', 'fresh', events={events}, pt=300, detector='cms', level='detector')",
    ),
}
#: As in a notebook or a loop: the second call in one process.
AGAIN = """
import shutil, time, qganalysis as qg
for _ in range(2):
    shutil.rmtree("fresh", ignore_errors=True)
    started = time.perf_counter()
    qg.{call}
print(time.perf_counter() - started)
"""


def enter(size):
    folder = (SCRATCH / "commands" / size).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    (folder / "card.yaml").write_text(CARD)
    for sample, link in zip(SAMPLES, "ab", strict=True):
        options = {"events": SIZES[size], "keep_events": True, "progress": False, **MADE}
        table = qg.generate(sample, f"made_{sample}", reuse=True, **options)["detector"]
        (folder / link).unlink(missing_ok=True)
        (folder / link).symlink_to(table.folder)


def timed(name, size):
    shutil.rmtree("fresh", ignore_errors=True)
    return command(name, *COMMANDS[name][0].format(events=SIZES[size]).split())


def cold(name):
    """With nothing compiled yet."""
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        try:
            return timed(name, "small")[0]
        finally:
            del os.environ["NUMBA_CACHE_DIR"]


def in_python(name, size):
    code = AGAIN.format(call=COMMANDS[name][1].format(events=SIZES[size]))
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    return float(finished.stdout.split()[-1])


if __name__ == "__main__":
    rows = {name: [] for name in sys.argv[1:] or COMMANDS}
    for size in SIZES:
        enter(size)
        for name, cells in rows.items():
            if (name, size) == ("generate", "large"):  # generation.py measures its rate.
                cells += ["", "", ""]
                continue
            again = in_python(name, size)
            seconds, memory = timed(name, size)
            cells += [f"{cold(name):.1f} s"] if size == "small" else []
            cells += [f"{seconds:.1f} s", f"{again:.1f} s", f"{memory:.2f} GB"]
            print(time.strftime("%X"), size, name, *cells, file=sys.stderr)
    print("| | Cold | Small | In Python | Memory | Large | In Python | Memory |")
    print("|---" * 8 + "|")
    for name, cells in rows.items():
        print(f"| `{name}` | {' | '.join(cells)} |")
