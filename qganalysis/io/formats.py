"""Recognising an event file by its content, whatever its name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module

from qganalysis.errors import BadFileError, InputError
from qganalysis.io.places import place
from qganalysis.io.settings import InputSettings
from qganalysis.io.source import Source
from qganalysis.jets.events import Events
from qganalysis.jets.settings import Level

#: Modules here, each with `recognises(first_bytes)` and `open_source(path, settings, level)`.
FORMATS = ("root", "parquet", "energyflow", "hepmc")


@contextmanager
def reading(path: str, place: str = "") -> Iterator[None]:
    """Turn whatever a library raises on a bad file into one message that names the file."""
    try:
        yield
    except InputError as error:
        named = error if isinstance(error, BadFileError) else BadFileError()
        named.args = (f"{path}: {error}",)
        raise named from None
    except FileNotFoundError:
        raise BadFileError(f"{path}: no such file. Check the path.") from None
    except MemoryError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise BadFileError(
            f"{path}: cannot be read{place}; it may be truncated or damaged "
            f"({type(error).__name__}: {cause}). Copy or make it again."
        ) from error


def open_source(path: str, settings: InputSettings, level: Level | None = None) -> Source:
    """Recognise the file and check that it has what `settings` and `level` need."""
    with reading(path):
        with place(path).open("rb") as file:
            head = file.read(4096)
        if not head:
            raise InputError("the file is empty. Copy or make it again.")
        for name in FORMATS:
            reader = import_module(f"{__package__}.{name}")
            if reader.recognises(head):
                source: Source = reader.open_source(path, settings, level)
                return source
        raise InputError(
            f"not ROOT, HepMC, Parquet or npz; it starts with {head[:24]!r}. "
            "Give event files, or a folder or glob that holds only those."
        )


def read_events(source: Source, start: int = 0, stop: int | None = None) -> Iterator[Events]:
    """The events of entries `start` to `stop`, in batches of bounded size."""
    with reading(source.path, f" from entry {start}" if start else ""):
        for events in source.read(start, stop):
            yield replace(
                events, level=source.layout.level, constituents=source.layout.constituents
            )
