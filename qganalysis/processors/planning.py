"""From datasets to chunks: every file is opened and checked before any long work."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import awkward as ak

from qganalysis.errors import BadFileError, InputError
from qganalysis.execution.executors import Executor
from qganalysis.io.arrays import open_array
from qganalysis.io.datasets import Dataset, as_datasets
from qganalysis.io.formats import open_source, read_events, reading
from qganalysis.io.source import Source
from qganalysis.processors.chunks import Chunk, entry_ranges
from qganalysis.processors.jet_processor import JetProcessor

_LABELS = {"quark": 1, "signal": 1, "gluon": 0, "background": 0, None: None}
#: Starting workers takes as long as opening this many files.
_FEW_FILES = 12


@dataclass(frozen=True)
class Plan:
    datasets: Mapping[str, Dataset]
    sources: Mapping[str, list[Source]]
    chunks: list[Chunk]
    notes: list[str]
    #: Whether bad files are left out, and why each that could not be opened is.
    skips: bool
    skipped: dict[str, str]


def plan(
    inputs: Any,
    processor: JetProcessor,
    executor: Executor,
    max_events: int | None = None,
    chunk_size: int | None = None,
    skip_bad_files: bool = False,
    shared: Mapping[str, Any] | None = None,
) -> Plan:
    """`shared` are settings of `Dataset` for an input that is just one."""
    given = {key: value for key, value in (shared or {}).items() if value is not None}
    skipped = {}
    for name, value in (("max_events", max_events), ("chunk_size", chunk_size)):
        if value is not None and value < 1:
            raise InputError(f"{name} must be at least 1, not {value}.")
    if isinstance(inputs, ak.Array):
        datasets = {"data": Dataset.parse({"files": "array", **given})}
        with reading("array"):
            sources = {"data": [open_array(inputs, processor.input, processor.settings.level)]}
    else:
        datasets = as_datasets(inputs)
        if given and len(datasets) > 1:
            raise InputError(f"{' and '.join(given)}: with several datasets, give each its own.")
        datasets = {name: Dataset.parse(dict(d) | given) for name, d in datasets.items()}
        files = [(name, path, d.tree) for name, d in datasets.items() for path in d.expand()]
        opener = executor if len(files) > _FEW_FILES else Executor(workers=1, progress=False)
        opened = opener.map(partial(_open, processor, skip_bad_files), files, "Opening files")
        sources = {name: [] for name in datasets}
        for (name, path, _), source in zip(files, opened, strict=True):
            if isinstance(source, Source):
                sources[name].append(source)
            else:
                skipped[path] = source
        require_every_dataset(datasets, {name for name in sources if sources[name]}, skipped)

    everything = [source for listed in sources.values() for source in listed]
    _require_compatible(everything)
    named = [list(source.layout.settings.variations or ()) for source in everything]
    variations = tuple(name for name in named[0] if all(name in other for other in named))
    notes = []
    if partial_ones := sorted({name for names in named for name in names} - set(variations)):
        notes.append(
            f"weight variations that only some files have are left out: {', '.join(partial_ones)}"
        )
    if max_events is not None:
        notes.append(f"only the first {max_events:,} events of each dataset were read")

    chunks = []
    for name, listed in sources.items():
        left, label = max_events, _LABELS[datasets[name].label]
        for source in listed:
            for start, stop in entry_ranges(source, left, chunk_size):
                chunks.append(Chunk(name, label, source, start, stop, variations))
            if left is not None and source is not listed[-1]:
                left -= source.entries or sum(map(len, read_events(source, 0, left)))
                if left <= 0:
                    break
    return Plan(datasets, sources, chunks, notes, skip_bad_files, skipped)


def require_every_dataset(datasets: Iterable[str], left: set[str], skipped: dict[str, str]) -> None:
    for name in datasets:
        if name not in left:
            raise InputError(
                f"every file of the dataset {name} is bad. For example, {[*skipped.values()][-1]}"
            )


def _open(processor: JetProcessor, skips: bool, file: tuple[str, str, str | None]) -> Source | str:
    """The source, or why the file is skipped."""
    _, path, tree = file
    try:
        return open_source(path, processor.input.completed(tree=tree), processor.settings.level)
    except BadFileError as error:
        if not skips:
            raise
        return str(error)


def _require_compatible(sources: list[Source]) -> None:
    seen: dict[str, Source] = {}
    first = sources[0]
    for source in sources:
        if (twin := seen.setdefault(source.identity, source)) is not source:
            same = "is listed twice" if twin.path == source.path else f"is a copy of {twin.path}"
            raise InputError(
                f"{source.path} {same}, so its events would count twice. List it once."
            )
        if _kind(source) != _kind(first):
            raise InputError(
                f"{source.path} gives {_kind(source)}, but {first.path} gives {_kind(first)}. "
                "Their jets cannot be mixed: choose one level for all, or process them apart."
            )


def _kind(source: Source) -> str:
    layout = source.layout
    collections = layout.settings.particles
    typed = "" if all(c.pid is not None for c in collections) else " without particle types"
    level = f" at {layout.level} level" if layout.level else ""
    return f"{layout.settings.rows} of {layout.constituents or 'mapped particles'}{level}{typed}"
