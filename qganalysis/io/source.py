"""An input file once it is recognised: what it holds, and how to read a chunk of it."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from qganalysis.errors import InputError
from qganalysis.io.places import place
from qganalysis.io.settings import InputSettings
from qganalysis.jets.events import Events
from qganalysis.jets.particles import Array
from qganalysis.jets.settings import Level

#: Far above central heavy-ion events, which have some 30,000.
MAX_PARTICLES = 500_000


@dataclass(frozen=True)
class Layout:
    """What a reader makes of a file."""

    format: str
    settings: InputSettings
    #: None where the format does not say.
    level: Level | None
    #: The kind of object that is clustered, such as "particle flow"; None where not known.
    constituents: str | None


@dataclass(frozen=True)
class Source:
    """A recognised file. It is small and picklable, so it can be sent to workers."""

    path: str
    #: Made from the content, never from the path.
    identity: str
    layout: Layout
    #: Takes the first entry and one past the last (None for all), and yields those events.
    read: Callable[[int, int | None], Iterator[Events]]
    #: None for a stream, which is read from its start as a single chunk.
    entries: int | None = None
    #: The uncompressed size of what is read, which sets the size of a chunk.
    bytes_per_entry: float = 0
    #: Everything that the file offers, for `inspect`.
    contents: tuple[str, ...] = ()
    #: The entries at which a chunk may end, for formats that cannot start reading anywhere.
    boundaries: tuple[int, ...] | None = None
    #: The sum of weights of the events from which these were skimmed, where the file says.
    sum_weights: float | None = None
    #: An array rather than a file: it is read where it is, and never sent to workers.
    in_memory: bool = False


def content_identity(path: str) -> str:
    """A digest of a file's size and of its two ends, where ZIP and Parquet keep their indexes."""
    with place(path).open("rb") as file:
        size = file.seek(0, 2)
        digest = hashlib.blake2b(str(size).encode(), digest_size=16)
        for start in (0, max(0, size - 2**20)):
            file.seek(start)
            digest.update(file.read(2**20))
    return digest.hexdigest()


def require_finite(values: Array, what: str, first_entry: int, offsets: Array | None) -> Array:
    """`values`, or an error that names the entry of the first one that is not a finite number."""
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        row = int(np.argmin(np.isfinite(values)))
        row = row if offsets is None else int(np.searchsorted(offsets, row, "right")) - 1
        raise InputError(
            f"entry {first_entry + row}: {what} is not a finite number. "
            "Remove that event, or make the file again."
        )
    return values


def require_few_particles(offsets: Array, first_entry: int) -> None:
    counts = np.diff(offsets)
    if counts.max(initial=0) > MAX_PARTICLES:
        raise InputError(
            f"entry {first_entry + int(counts.argmax())} has {counts.max():,} particles; "
            f"the limit is {MAX_PARTICLES:,} an event. Check that each row is one event."
        )
