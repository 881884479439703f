"""Scaling, Dask's overhead, memory, small files and heavy-ion events. It needs two idle cores.

    python benchmarks/cluster.py [--events 1000000]

The events are copies of the demo's dijets, each file with an identity of its own.
"""

import argparse
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

import awkward as ak
import numpy as np
import psutil
import uproot
from measuring import SAMPLES, SCRATCH, command, cpu_seconds

import qganalysis as qg
from qganalysis.execution.executors import ONE_THREAD
from qganalysis.io.formats import open_source, read_events
from qganalysis.io.settings import InputSettings
from qganalysis.workflow.run import DEMO_CARD

DASK = Path(sys.executable).with_name("dask")


def copies(source, count, name):
    folder, content = SCRATCH / name, source.read_bytes()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with uproot.open(source) as file:
        identity = file.file.uuid.bytes
    for number in range(count):
        head = content[:512].replace(identity, uuid.uuid4().bytes)
        (folder / f"{number:04d}.root").write_bytes(head + content[512:])
    return folder


def watched(*arguments, workers=()):
    """Wall seconds, and the peak GB of the client and of the largest worker."""
    started, peaks = time.perf_counter(), {}
    full = [
        sys.executable,
        "-m",
        "qganalysis",
        "process",
        *map(str, arguments),
        "-o",
        str(SCRATCH / "scaling"),
    ]
    client = psutil.Popen(full, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while client.poll() is None:
        try:
            for process in (client, *client.children(), *workers):
                peaks[process.pid] = max(
                    peaks.get(process.pid, 0), process.memory_info().rss / 2**30
                )
            client.wait(0.25)
        except (psutil.NoSuchProcess, psutil.TimeoutExpired):
            continue
    assert client.wait() == 0
    return time.perf_counter() - started, peaks.pop(client.pid), max(peaks.values(), default=0)


def scaling(events):
    folder = copies(DEMO_CARD.with_name("dijet.root"), -(-events // 37_209), "copies")
    watched(folder, "--max-events", 100, "--workers", 1)
    results = {
        "one process": watched(folder, "--max-events", events, "--workers", 1),
        "two local workers": watched(folder, "--max-events", events, "--workers", 2),
        "two local workers, a tenth of the events": watched(
            folder, "--max-events", events // 10, "--workers", 2
        ),
    }
    address, quiet = (
        "tcp://127.0.0.1:18786",
        {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL},
    )
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    started = [psutil.Popen([DASK, "scheduler", "--port", "18786", *local], **quiet)]
    environment = psutil.Process().environ() | ONE_THREAD
    started += [
        psutil.Popen(
            [DASK, "worker", address, "--nthreads", "1", "--no-nanny", *local],
            env=environment,
            **quiet,
        )
        for _ in range(2)
    ]
    try:
        time.sleep(5)
        for name, count in (
            ("two Dask workers, a tenth of the events", events // 10),
            ("two Dask workers", events),
        ):
            results[name] = watched(
                folder, "--max-events", count, "--scheduler", address, workers=started[1:]
            )
    finally:
        for process in started:
            process.kill()
    print(f"| {events:,} events | Seconds | Client | Largest worker |\n|---|---|---|---|")
    for name, (seconds, client, worker) in results.items():
        print(
            f"| {name} | {seconds:.1f} | {client:.2f} GB | {f'{worker:.2f} GB' if worker else ''} |"
        )
    two = results["two local workers"][0]
    print(f"two workers over one: {results['one process'][0] / two:.2f} (target: at least 1.8)")
    print(
        "Dask over local workers: "
        f"{results['two Dask workers'][0] / two:.2f} (target: at most 1.15)",
        flush=True,
    )


def small_files(count):
    folder = copies(SAMPLES / "delphes" / "older_delphes.root", count, "small")
    paths = sorted(map(str, folder.iterdir()))[:100]
    reading = cpu_seconds(
        lambda: [list(read_events(open_source(p, InputSettings()))) for p in paths], 1
    ) / len(paths)
    seconds, memory = command("process", folder, "-o", SCRATCH / "scaling", "--workers", 2)
    print(
        f"{count:,} files of ten events, two workers: {seconds:.0f} s, {memory:.2f} GB. "
        f"Of a core's {2e3 * seconds / count:.0f} ms a file, "
        f"{1e3 * (2 * seconds / count - reading):.0f} ms are beyond "
        "reading it (target: at most 30)",
        flush=True,
    )
    shutil.rmtree(folder)


def heavy_ions(events=200, particles=10_000):
    """PYQUEN's PbPb dijets in a thermal background, with no constituent cut."""
    hard = next(
        read_events(
            open_source(str(SAMPLES / "pyquen" / "pbpb_dijet.root"), InputSettings()), 0, events
        )
    )
    rng, shape = np.random.default_rng(0), (events, particles)
    soft = {
        "pt": rng.gamma(2, 0.35, shape),
        "eta": rng.uniform(-2.5, 2.5, shape),
        "phi": rng.uniform(-np.pi, np.pi, shape),
    }
    soft = ak.from_regular(ak.zip(soft))
    both = ak.concatenate([hard.particles.to_awkward()[["pt", "eta", "phi"]], soft], axis=1)
    options = {"selection": "dijet", "constituent_pt": 0, "workers": 1, "progress": False}
    seconds = cpu_seconds(lambda: qg.process(both, SCRATCH / "scaling", **options), 1)
    print(
        f"central heavy-ion events of {particles:,} particles: "
        f"{1e3 * seconds / events:.0f} ms an event on one core"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--files", type=int, default=2000)
    options = parser.parse_args()
    scaling(options.events)
    small_files(options.files)
    heavy_ions()
