"""Output folders: results appear whole or not at all, and other people's files are left alone."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from qganalysis.errors import InputError

#: A folder in the staging area that is not published, and outlives a failed or killed run.
CHECKPOINTS = ".checkpoints"


@contextmanager
def output_folder(
    folder: Path, stage: str, claims: Sequence[str], withdraw: bool = False
) -> Iterator[Path]:
    """Yield a staging folder, and move its files into `folder` if the block succeeds.

    They replace what the same `stage` wrote there before, which a manifest lists. `claims` are
    globs of the stage's outputs, checked before any work. The first is the file that marks the
    output as whole: it is the first to go and the last to arrive. With `withdraw` it goes at
    once, for an output that describes other folders which the block is about to change.
    """
    existed = folder.exists()
    staging = folder / f".qganalysis-{stage}.partial"
    manifest = folder / f".qganalysis-{stage}.json"
    lock = filelock.FileLock(folder / f".qganalysis-{stage}.lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(
            f"{folder}: another run is writing here. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write here ({error.strerror}). Choose another folder."
        ) from None
    try:
        ours = _listed(manifest)
        _refuse_foreign([path for claim in claims for path in folder.glob(claim)], ours)
        if withdraw:
            (folder / claims[0]).unlink(missing_ok=True)
        _clear(staging)
        staging.mkdir(exist_ok=True)
        yield staging
        _publish(staging, manifest, ours, claims[0])
        shutil.rmtree(staging)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write the output ({error}). Free some space or choose another "
            "folder, and run again."
        ) from error
    finally:
        _clear(staging)
        lock.release()
        if not existed and not staging.exists() and not manifest.exists():
            with suppress(OSError):
                Path(lock.lock_file).unlink(missing_ok=True)
                folder.rmdir()


def is_whole(folder: Path, stage: str) -> bool:
    """Whether every file that `stage` wrote is still there, and none was changed since."""
    manifest = folder / f".qganalysis-{stage}.json"
    files = _listed(manifest)
    return bool(files) and all(
        path.is_file() and path.stat().st_mtime_ns <= manifest.stat().st_mtime_ns for path in files
    )


def _listed(manifest: Path) -> set[Path]:
    folder = manifest.parent
    names = json.loads(manifest.read_bytes()) if manifest.exists() else []
    return {
        folder / name
        for name in names
        if (folder / name).resolve().is_relative_to(folder.resolve())
    }


def _record(manifest: Path, paths: set[Path]) -> None:
    names = sorted(path.relative_to(manifest.parent).as_posix() for path in paths)
    scratch = manifest.with_suffix(".new")
    scratch.write_text(json.dumps(names), encoding="utf-8")
    scratch.replace(manifest)


def _refuse_foreign(paths: Sequence[Path], ours: set[Path]) -> None:
    for path in paths:
        if path not in ours and (path.exists() or path.is_symlink()):
            raise InputError(
                f"{path} is in the way, and this command did not write it. "
                "Move it, or choose another output folder."
            )


def _clear(staging: Path) -> None:
    """Remove everything but finished checkpoints."""
    for path in staging.glob("*"):
        if path.is_file():
            path.unlink()
        elif path.name != CHECKPOINTS or not any(path.iterdir()):
            shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        staging.rmdir()


def _publish(staging: Path, manifest: Path, old: set[Path], marker: str) -> None:
    folder = manifest.parent
    moves = {
        folder / path.relative_to(staging): path
        for path in staging.rglob("*")
        if path.is_file() and not path.is_relative_to(staging / CHECKPOINTS)
    }
    _refuse_foreign(list(moves), old)
    _record(manifest, old | set(moves))
    for path in sorted(old, key=lambda path: path != folder / marker):
        path.unlink(missing_ok=True)
        if path.parent != folder:
            with suppress(OSError):
                path.parent.rmdir()
    for target in sorted(moves, key=lambda path: path == folder / marker):
        target.parent.mkdir(parents=True, exist_ok=True)
        moves[target].replace(target)
    _record(manifest, set(moves))
