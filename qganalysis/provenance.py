"""What every output records about the program that wrote it."""

import hashlib
import json
import math
import platform
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from qganalysis.errors import InputError

#: The version of each stored format that this release writes.
FORMAT_VERSIONS = {"jets": 1, "tagger": 1, "metrics": 1, "topics": 1, "calibration": 1}
#: The key of our metadata in a Parquet file, and in the `attrs` of an array of jets.
ABOUT = "qganalysis"
_LIBRARIES = ("awkward", "coffea", "fastjet", "numba", "numpy", "pyarrow", "uproot")


def stamp(kind: str) -> dict[str, Any]:
    """The first keys of a stored record."""
    return {
        "format": kind,
        "format_version": FORMAT_VERSIONS[kind],
        "qganalysis_version": metadata.version("qganalysis"),
    }


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(record: Any, indent: int | None = 1) -> str:
    """Strict JSON: arrays become lists, and what is not a finite number becomes null."""
    return json.dumps(_plain(record), indent=indent, allow_nan=False, default=str)


def write_record(path: Path, record: Any) -> None:
    path.write_text(to_json(record) + "\n", encoding="utf-8")


def read_record(path: Any, kind: str, made_by: str) -> dict[str, Any]:
    """A stored record of the given kind, which the command `made_by` writes."""
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it has no {path.name}" if path.parent.is_dir() else "no such folder"
        raise InputError(
            f"{path.parent}: {cause}. Give a folder that `qganalysis {made_by}` has finished."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error}).") from None
    except ValueError as error:
        raise InputError(f"{path}: damaged ({error}). Run `qganalysis {made_by}` again.") from None
    if not isinstance(record, dict) or record.get("format") != kind:
        raise InputError(f"{path}: not written by `qganalysis {made_by}`.")
    if record["format_version"] > FORMAT_VERSIONS[kind]:
        raise InputError(
            f"{path}: format version {record['format_version']} is newer than this release reads. "
            f"Upgrade to qganalysis {record['qganalysis_version']} or later."
        )
    return record


@cache
def software() -> dict[str, str]:
    """The versions that decide a result. That of `code` changes with any line of the package."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    code = hashlib.blake2b(b"".join(path.read_bytes() for path in sources), digest_size=8)
    versions = {name: metadata.version(name) for name in ("qganalysis", *_LIBRARIES)}
    return versions | {
        "python": ".".join(platform.python_version_tuple()[:2]),
        "code": code.hexdigest(),
    }


def code_digest() -> str:
    return digest(software())


def digest(record: Any) -> str:
    return hashlib.blake2b(to_json(record, None).encode(), digest_size=12).hexdigest()
