"""Output folders: results appear whole or not at all, and other people's files are left alone."""

import json
import posixpath
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from qganalysis.errors import InputError
from qganalysis.io.locking import locked
from qganalysis.io.places import Location, Place, copy, files_below, place, remove

#: A folder in the staging area that is not published, and outlives a failed or killed run.
CHECKPOINTS = ".checkpoints"


def staging_of(folder: Place, stage: str) -> Place:
    """Where an unfinished output gathers, and where workers write their share of it."""
    return folder.resolve() / f".qganalysis-{stage}.partial"


@contextmanager
def output_folder(
    output: Location, stage: str, claims: Sequence[str], withdraw: bool = False
) -> Iterator[Path]:
    """Yield a local folder, and move its files into `output` if the block succeeds.

    They replace what the same `stage` wrote there before, which a manifest lists. `claims` are
    globs of the stage's outputs, checked before any work. The first is the file that marks the
    output as whole: it is the first to go and the last to arrive. With `withdraw` it goes at
    once, for an output that describes other folders which the block is about to change.
    """
    folder = place(output)
    staging, manifest = staging_of(folder, stage), _manifest(folder, stage)
    lock = folder / f".qganalysis-{stage}.lock"
    if isinstance(folder, Path) and folder.is_file():
        raise InputError(f"{folder} is a file, but the output is a folder. Choose another name.")
    try:
        with ExitStack() as stack:
            if not folder.exists():
                stack.callback(_remove_if_unused, folder, lock)
            folder.mkdir(parents=True, exist_ok=True)
            require_lock = stack.enter_context(locked(lock))
            ours = _listed(manifest)
            _refuse_foreign(folder, _claimed(folder, claims), ours)
            if withdraw:
                (folder / claims[0]).unlink(missing_ok=True)
            _clear(staging)
            stack.callback(_clear, staging)
            staging.mkdir(exist_ok=True)
            local = (
                staging
                if isinstance(staging, Path)
                else Path(stack.enter_context(tempfile.TemporaryDirectory()))
            )
            yield local
            require_lock()
            for name, path in files_below(local).items() if local != staging else ():
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                copy(path, staging / name)
            _publish(staging, manifest, ours, claims[0])
            remove(staging)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write the output ({error}). Free some space or choose another "
            "folder, and run again; finished chunks are kept."
        ) from error


def is_whole(folder: Place, stage: str) -> bool:
    """Whether every file that `stage` wrote is still there, and none was changed since."""
    manifest = _manifest(folder, stage)
    files = [folder / name for name in _listed(manifest)]
    written = manifest.stat().st_mtime_ns if files else 0
    return bool(files) and all(p.is_file() and p.stat().st_mtime_ns <= written for p in files)


def write_whole(path: Place, content: bytes) -> None:
    scratch = path.parent / f"{path.name}.new"
    scratch.write_bytes(content)
    scratch.replace(path)  # type: ignore[arg-type]


def _manifest(folder: Place, stage: str) -> Place:
    return folder / f".qganalysis-{stage}.json"


def _listed(manifest: Place) -> set[str]:
    names = json.loads(manifest.read_bytes()) if manifest.exists() else []
    return {name for name in names if not name.startswith("/") and ".." not in name.split("/")}


def _claimed(folder: Place, claims: Sequence[str]) -> Iterator[str]:
    for claim in claims:
        below = posixpath.dirname(claim)
        inside = folder / below if below else folder
        names = (
            posixpath.join(below, e.name) for e in (inside.iterdir() if inside.is_dir() else ())
        )
        yield from (name for name in names if fnmatchcase(name, claim))


def _refuse_foreign(folder: Place, names: Iterable[str], ours: set[str]) -> None:
    for name in names:
        if name not in ours and (folder / name).exists():
            raise InputError(
                f"{folder / name} is in the way, and this command did not write it. "
                "Move it, or choose another output folder."
            )


def _clear(staging: Place) -> None:
    """Remove everything but finished checkpoints."""
    with suppress(OSError):
        for path in staging.iterdir() if staging.is_dir() else ():
            if path.name != CHECKPOINTS or not any(path.iterdir()):
                remove(path)
        staging.rmdir()


def _remove_if_unused(folder: Place, lock: Place) -> None:
    with suppress(OSError):
        if all(path == lock for path in folder.iterdir()):
            with suppress(InputError), locked(lock):
                remove(lock)
            folder.rmdir()


def _publish(staging: Place, manifest: Place, old: set[str], marker: str) -> None:
    folder, new = manifest.parent, files_below(staging)
    _refuse_foreign(folder, new, old)
    write_whole(manifest, json.dumps(sorted({*old, *new})).encode())
    for name in sorted(old, key=lambda name: name != marker):
        (folder / name).unlink(missing_ok=True)
    emptied = {name[:at] for name in old for at, character in enumerate(name) if character == "/"}
    for name in sorted(emptied, reverse=True):
        with suppress(OSError):
            (folder / name).rmdir()
    for name in {posixpath.dirname(name) for name in new} - {""}:
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name in sorted(new, key=lambda name: name == marker):
        new[name].replace(folder / name)  # type: ignore[arg-type]
    write_whole(manifest, json.dumps(sorted(new)).encode())
