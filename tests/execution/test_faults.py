"""Real processes are killed or starved, and the result is compared with a clean run's."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.slow


def checkpoints(folder):
    found = folder.glob(".qganalysis-jets.partial/.checkpoints/*")
    return {path.name: path.stat().st_mtime_ns for path in found if not path.suffix}


def test_a_killed_local_worker(machines, demo_events, job, same_as_clean, tmp_path):
    client = machines.client(
        "process", demo_events / "dijet.root", "-o", "out", "--workers", 2, *job
    )
    machines.wait_for(lambda: len(checkpoints(tmp_path / "out")) >= 3)
    max(psutil.Process(client.pid).children(), key=lambda child: child.memory_info().rss).kill()
    machines.finish(client)
    same_as_clean(tmp_path / "out")


def test_a_killed_dask_worker(machines, demo_events, job, same_as_clean, tmp_path):
    address = machines.scheduler()
    doomed = machines.worker(address)
    client = machines.client(
        "process", demo_events / "dijet.root", "-o", "out", "--scheduler", address, *job
    )
    machines.wait_for(lambda: len(checkpoints(tmp_path / "out")) >= 3)
    machines.kill(doomed)
    machines.worker(address)
    machines.finish(client)
    same_as_clean(tmp_path / "out")


def test_a_killed_client_resumes_and_a_second_run_is_kept_out(
    machines, demo_events, job, same_as_clean, tmp_path
):
    arguments, out = (
        ("process", demo_events / "dijet.root", "-o", "out", "--workers", 2, *job),
        tmp_path / "out",
    )
    client = machines.client(*arguments)
    machines.wait_for(lambda: len(checkpoints(out)) >= 5)
    os.killpg(client.pid, signal.SIGSTOP)
    assert "another run is writing here" in machines.finish(machines.client(*arguments), 2)
    machines.kill(client)
    assert not list(out.glob("[!.]*"))

    damaged, *finished = checkpoints(out).items()
    (out / ".qganalysis-jets.partial" / ".checkpoints" / damaged[0]).write_bytes(b"torn")
    client, latest = machines.client(*arguments), {}

    def has_ended():
        with contextlib.suppress(FileNotFoundError):
            latest.update(checkpoints(out))
        return client.poll() is not None

    machines.wait_for(has_ended)
    machines.finish(client)
    assert set(finished) < set(latest.items()), "only unfinished chunks should be run"
    assert latest[damaged[0]] != damaged[1]
    same_as_clean(out)


def test_a_full_disk(machines, demo_events, job, same_as_clean, tmp_path):
    (tmp_path / "disk").mkdir()
    script = """mount -t tmpfs -o size=4m none disk
        "$@" 2> message; echo $? > status; ls disk/out > visible
        mount -o remount,size=200m disk && "$@" && cp -r disk/out out"""
    command = (
        sys.executable,
        "-m",
        "qganalysis",
        "process",
        demo_events / "dijet.root",
        "-o",
        "disk/out",
        "--workers",
        2,
        *job,
    )
    assert machines.start("unshare", "--mount", "sh", "-c", script, "sh", *command).wait(200) == 0
    assert ((tmp_path / "status").read_text(), (tmp_path / "visible").read_text()) == ("2\n", "")
    assert "No space left" in (tmp_path / "message").read_text()
    same_as_clean(tmp_path / "out")


@pytest.fixture
def server(machines, program, demo_events):
    """An XRootD server's folder, and a function that starts the server."""
    xrootd = program("xrootd")
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        (home / "store").mkdir()
        shutil.copy(demo_events / "dijet.root", home / "store")
        (home / "config").write_text(
            f"xrd.port 1094\nall.export /\noss.localroot {home}/store\n"
            f"all.adminpath {home}\nall.pidpath {home}\n"
        )
        subprocess.run(["chown", "-R", "nobody", home], check=True)

        def start():
            process = machines.start(xrootd, "-c", home / "config", "-R", "nobody", cwd=home)
            probe = "import socket; socket.create_connection(('127.0.0.1', 1094))"
            machines.wait_for(lambda: machines.start(sys.executable, "-c", probe).wait() == 0)
            return process

        yield home, start


URL = "root://127.0.0.1:1094/"


def test_workers_that_share_only_a_server(machines, server, job, same_as_clean, tmp_path):
    home, start = server
    start()
    address = machines.scheduler()
    machines.worker(address, without=home)
    machines.finish(
        machines.client(
            "process", f"{URL}/dij*.root", "-o", f"{URL}/out", "--scheduler", address, *job
        )
    )
    same_as_clean(home / "store" / "out")
    machines.finish(machines.client("train", f"{URL}/out", "-o", f"{URL}/model", "--model", "bdt"))
    machines.finish(machines.client("score", f"{URL}/model", f"{URL}/out", "-o", f"{URL}/out"))
    assert "score" in json.loads((home / "store" / "out" / "summary.json").read_text())["columns"]


def test_a_server_that_drops_out(machines, server, job, same_as_clean):
    home, start = server
    running, out = start(), home / "store" / "out"
    arguments = ("process", f"{URL}/dijet.root", "-o", f"{URL}/out", "--workers", 1, *job)
    client = machines.client(*arguments)
    machines.wait_for(lambda: len(checkpoints(out)) >= 3)
    machines.kill(running)
    machines.finish(client, 2)
    assert not list(out.glob("[!.]*"))
    start()
    machines.finish(machines.client(*arguments))
    same_as_clean(out)
