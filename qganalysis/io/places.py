"""Paths that may be URLs, such as root://host//store/jets, reached through fsspec."""

import glob
import posixpath
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import fsspec

from qganalysis.errors import InputError, require_extra


@dataclass(frozen=True)
class Remote:
    """A URL, with the part of `pathlib.Path`'s interface that the package uses."""

    url: str

    @cached_property
    def _found(self) -> tuple[Any, str]:
        if self.url.startswith("root://"):
            require_extra("fsspec_xrootd", "xrootd")
        try:
            # Other processes write here too, so no listing may be remembered.
            return fsspec.core.url_to_fs(self.url, use_listings_cache=False)
        except (ValueError, ImportError) as error:
            raise InputError(f"{self.url}: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Remote, (self.url,)

    def __str__(self) -> str:
        return self.url

    def __truediv__(self, name: str) -> "Remote":
        return Remote(f"{self.url}/{name}")

    @property
    def name(self) -> str:
        return posixpath.basename(self.url)

    @property
    def parent(self) -> "Remote":
        return Remote(self.url.rpartition("/")[0])

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        system, path = self._found
        return getattr(system, method)(path, *arguments, **options)

    def resolve(self) -> "Remote":
        return self

    def exists(self) -> bool:
        return bool(self._call("exists"))

    def is_dir(self) -> bool:
        return self.exists() and self._call("info")["type"] == "directory"

    def is_file(self) -> bool:
        return self.exists() and self._call("info")["type"] == "file"

    def stat(self) -> Any:
        info = self._call("info")
        changed = info.get("mtime") or info.get("LastModified") or info.get("created") or 0
        seconds = changed.timestamp() if hasattr(changed, "timestamp") else changed
        return SimpleNamespace(st_size=info["size"], st_mtime_ns=int(seconds * 1e9))

    def iterdir(self) -> list["Remote"]:
        return [
            self / posixpath.basename(entry["name"].rstrip("/"))
            for entry in self._call("ls", detail=True)
        ]

    def open(self, mode: str) -> IO[bytes]:
        if mode == "rb" and not self.exists():
            raise FileNotFoundError(2, "No such file", self.url)
        return self._call("open", mode)

    def read_bytes(self) -> bytes:
        with self.open("rb") as file:
            return file.read()

    def write_bytes(self, content: bytes) -> None:
        with self.open("wb") as file:
            file.write(content)

    def mkdir(self, parents: bool = True, exist_ok: bool = True) -> None:
        self._call("makedirs", exist_ok=True)

    def rmdir(self) -> None:
        self._call("rmdir")

    def unlink(self, missing_ok: bool = True) -> None:
        if self.exists():
            self._call("rm_file")

    def replace(self, target: Any) -> None:
        self._call("mv", target._found[1])


Place = Path | Remote
Location = str | PathLike[str] | Remote


def place(location: Location) -> Place:
    if isinstance(location, Remote):
        return location
    text = fspath(location).removeprefix("file://")
    return Remote(text.rstrip("/")) if "://" in text else Path(text).expanduser()


def files_below(folder: Place, hidden: bool = False) -> dict[str, Place]:
    """Every file under `folder`, by its relative name."""
    found: dict[str, Place] = {}
    for entry in folder.iterdir() if folder.is_dir() else ():
        if hidden or not entry.name.startswith("."):
            inside = files_below(entry, hidden) if entry.is_dir() else {"": entry}
            found |= {f"{entry.name}/{name}".rstrip("/"): path for name, path in inside.items()}
    return found


def matching(pattern: Place) -> list[str]:
    """The files that match a glob."""
    if isinstance(pattern, Path):
        return [name for name in glob.glob(str(pattern), recursive=True) if Path(name).is_file()]  # noqa: PTH207

    def expand(part: Remote) -> list[Remote]:
        if not glob.has_magic(part.url):
            return [part]
        folders = (folder for folder in expand(part.parent) if folder.is_dir())
        return [
            entry
            for folder in folders
            for entry in folder.iterdir()
            if fnmatchcase(entry.name, part.name)
        ]

    return [entry.url for entry in expand(pattern) if entry.is_file()]


def remove(path: Place) -> None:
    """Remove a file or a whole folder, if it is there. Links are not followed."""
    if path.is_dir() and not (isinstance(path, Path) and path.is_symlink()):
        for entry in path.iterdir():
            remove(entry)
        with suppress(FileNotFoundError):  # An object store has no folders.
            path.rmdir()
    else:
        path.unlink(missing_ok=True)


def copy(source: Place, target: Place) -> None:
    """On one local disk this is a hard link, which costs nothing."""
    if isinstance(source, Path) and isinstance(target, Path):
        with suppress(OSError):
            target.hardlink_to(source)
            return
    with source.open("rb") as original, target.open("wb") as duplicate:
        shutil.copyfileobj(original, duplicate, 2**22)


@contextmanager
def local_folder(folder: Place) -> Iterator[Path]:
    """The folder itself, or a temporary copy of a remote one, for libraries that need files."""
    if isinstance(folder, Path):
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        for name, path in files_below(folder).items():
            if not name.startswith(("jets/", "shifts/")):
                (Path(scratch) / name).parent.mkdir(parents=True, exist_ok=True)
                copy(path, Path(scratch) / name)
        yield Path(scratch)
