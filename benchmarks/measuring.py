"""What the benchmarks share: timing, peak memory, and their inputs."""

import os
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
SCRATCH = Path(os.environ.get("QGANALYSIS_SCRATCH", HERE / "scratch"))
SAMPLES = Path(os.environ.get("QGANALYSIS_SAMPLES", HERE.parent.parent / "shared" / "samples"))


def cpu_seconds(work, repeats=3):
    """The least CPU time of this process over `repeats` calls."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def command(*arguments):
    """Wall seconds, and the largest process's peak GB, of a qganalysis command."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "qganalysis", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"qganalysis {' '.join(map(str, arguments))} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 2**20


def stock_gluon_dijets(events):
    """Pythia gluon dijets through Delphes's unchanged ATLAS card, and the seconds that took."""
    from qganalysis.simulation.programs import Program
    from qganalysis.simulation.samples import SAMPLES, pythia_card

    path = SCRATCH / f"stock_gluon_{events}.root"
    note = path.with_suffix(".seconds")
    if not note.exists():
        SCRATCH.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        delphes = Program.find("DelphesPythia8")
        card = pythia_card(SAMPLES["gluon"], 14000, 180, mpi=False)
        (SCRATCH / "gluon.cmnd").write_text(f"{card}Main:numberOfEvents = {events}\n")
        started = time.perf_counter()
        delphes.run([str(delphes.stock_card("atlas")), "gluon.cmnd", path.name], SCRATCH)
        note.write_text(str(time.perf_counter() - started))
    return path, float(note.read_text())
