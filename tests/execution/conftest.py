import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import qganalysis as qg

BIN = Path(sys.executable).parent
# Brings up the loopback interface of a new network namespace (SIOCSIFFLAGS), and waits.
HOLDER = (
    "import fcntl, socket, struct, time; fcntl.ioctl(socket.socket(), 0x8914, "
    "struct.pack('16sH22x', b'lo', 1)); print(flush=True); time.sleep(3600)"
)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


class Machines:
    """Real processes in a network of their own, which has nothing but loopback."""

    wait_for = staticmethod(wait_for)

    def __init__(self, folder, installed):
        self.folder, self.installed, self.started, self.enter = folder, installed, [], []
        holder = self.start(
            "unshare", "--net", sys.executable, "-c", HOLDER, stdout=subprocess.PIPE
        )
        with holder.stdout:
            if not holder.stdout.readline():
                pytest.skip("this user cannot make a network namespace")
        self.enter = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]

    def start(self, *command, env=None, **options):
        options = {
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
            "cwd": self.folder,
        } | options
        # A server that is gone should be given up on in seconds, not in XRootD's usual minutes.
        patience = {
            "XRD_CONNECTIONWINDOW": "2",
            "XRD_CONNECTIONRETRY": "1",
            "XRD_REQUESTTIMEOUT": "8",
            "XRD_TIMEOUTRESOLUTION": "1",
        }
        command = [*self.enter, *map(str, command)]
        self.started.append(
            subprocess.Popen(
                command, env=os.environ | patience | (env or {}), start_new_session=True, **options
            )
        )
        return self.started[-1]

    def client(self, *arguments):
        return self.start(
            sys.executable, "-m", "qganalysis", *arguments, stderr=subprocess.PIPE, text=True
        )

    def finish(self, client, status=0):
        message = client.communicate(timeout=240)[1]
        assert client.returncode == status, message
        assert "Traceback" not in message
        return message

    def scheduler(self):
        self.start(
            BIN / "dask", "scheduler", "--host", "127.0.0.1", "--port", 8786, "--no-dashboard"
        )
        return "tcp://127.0.0.1:8786"

    def worker(self, address, without=None, installed=None):
        """From the wheel, in a folder of its own. It cannot see the folder `without`."""
        home = self.folder / f"worker{len(self.started)}"
        home.mkdir()
        command = [
            BIN / "dask",
            "worker",
            address,
            "--host",
            "127.0.0.1",
            "--nthreads",
            1,
            "--no-dashboard",
            "--no-nanny",
        ]
        hiding = (
            ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', without]
            if without
            else []
        )
        return self.start(
            *hiding, *command, cwd=home, env={"PYTHONPATH": str(installed or self.installed)}
        )

    def kill(self, process):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        if process.stderr:
            process.stderr.close()


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(
        [BIN / "pip", "install", "--quiet", "--no-deps", "--target", folder, wheel], check=True
    )
    return folder


@pytest.fixture
def machines(tmp_path, installed):
    running = Machines(tmp_path, installed)
    yield running
    for process in running.started:
        running.kill(process)


@pytest.fixture(scope="session")
def job():
    """Options that make sixty chunks."""
    return ("--max-events", 12_000, "--chunk-size", 200, "--cross-section", 5)


@pytest.fixture(scope="session")
def same_as_clean(demo_events, tmp_path_factory):
    clean = qg.process(
        demo_events / "dijet.root",
        tmp_path_factory.mktemp("clean"),
        max_events=12_000,
        cross_section=5,
        workers=1,
        progress=False,
    )

    def check(folder):
        table = qg.JetTable.open(folder)
        assert pq.read_table(folder / "jets").equals(pq.read_table(clean.folder / "jets"))
        assert [step["jets"] for step in table.summary["cut_flow"]] == [
            step["jets"] for step in clean.summary["cut_flow"]
        ]
        assert table.summary["sum_weights"] == clean.summary["sum_weights"]
        for name in ("n_pf", "shape_gluon"):
            np.testing.assert_allclose(
                table.histogram(name).values(flow=True),
                clean.histogram(name).values(flow=True),
                rtol=1e-10,
            )
        assert not list(folder.glob(".*.partial"))

    return check
