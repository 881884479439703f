"""One writer at a time in an output folder."""

import json
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import psutil

from qganalysis.errors import InputError
from qganalysis.io.places import Place, Remote

#: A remote lock is renewed this often, and is void after six missed renewals.
_RENEWAL_SECONDS = 10


@contextmanager
def locked(path: Place) -> Iterator[Callable[[], None]]:
    """Hold the lock `path`, and yield a function that raises if it has been lost."""
    busy = InputError(
        f"{path.parent}: another run is writing here. Wait for it, or choose another folder."
    )
    if not isinstance(path, Path):
        yield from _leased(path, busy)
        return
    lock = filelock.FileLock(path)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise busy from None
    try:
        yield lambda: None
    finally:
        lock.release()


def _leased(path: Remote, busy: InputError) -> Iterator[Callable[[], None]]:
    """Remote stores have no locks, so each run keeps a file fresh in a folder of claims.

    A run announces itself first and looks for others second, so two can never both go on.
    """
    own, host = path / uuid.uuid4().hex, socket.gethostname()

    def renew() -> None:
        own.write_bytes(json.dumps([host, psutil.Process().pid, time.time()]).encode())

    def require_alone() -> None:
        for other in path.iterdir():
            with suppress(FileNotFoundError):
                if other != own:
                    if _is_live(other, host):
                        raise busy
                    other.unlink()

    def keep_fresh() -> None:
        while not finished.wait(_RENEWAL_SECONDS):
            with suppress(OSError):
                renew()

    path.mkdir()
    renew()
    finished = threading.Event()
    keeper = threading.Thread(target=keep_fresh, daemon=True)
    keeper.start()
    try:
        require_alone()
        yield require_alone
    finally:
        finished.set()
        keeper.join()
        with suppress(OSError):
            own.unlink()


def _is_live(claim: Remote, own_host: str) -> bool:
    try:
        host, pid, renewed = json.loads(claim.read_bytes())
    except ValueError:  # It is being renewed, or its writer died doing so.
        host, pid, renewed = None, None, claim.stat().st_mtime_ns / 1e9
    has_died = host == own_host and not psutil.pid_exists(pid)
    return not has_died and time.time() - renewed < 6 * _RENEWAL_SECONDS
