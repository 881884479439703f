"""From datasets to chunks: every file is opened and checked before any long work."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import awkward as ak

from qganalysis.errors import BadFileError, InputError
from qganalysis.execution.executors import Executor
from qganalysis.io import root
from qganalysis.io.arrays import open_array
from qganalysis.io.datasets import Dataset, as_datasets
from qganalysis.io.formats import open_source, read_events, reading
from qganalysis.io.places import place
from qganalysis.io.settings import InputSettings
from qganalysis.io.source import Source
from qganalysis.jets.events import Events
from qganalysis.jets.settings import Level
from qganalysis.processors.chunks import Chunk, entry_ranges
from qganalysis.processors.jet_processor import JetProcessor

_LABELS = {"quark": 1, "signal": 1, "gluon": 0, "background": 0, None: None}
#: Starting workers takes as long as opening this many files.
_FEW_FILES = 12
_SMALL_BYTES = 30 * 2**20

#: A dataset's name, a path, and the tree to read.
File = tuple[str, str, str | None]


@dataclass(frozen=True)
class Plan:
    datasets: Mapping[str, Dataset]
    sources: Mapping[str, list[Source]]
    chunks: list[Chunk]
    notes: list[str]
    #: Whether bad files are left out, and why each that could not be opened is.
    skips: bool
    skipped: dict[str, str]
    #: Whether each file is read to its end.
    whole_files: bool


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
        if value is not None and (not isinstance(value, Integral) or value < 1):
            raise InputError(f"{name} must be a whole number, at least 1, not {value}.")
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
        opened = _open_all(files, processor, executor, skip_bad_files, max_events is None)
        sources = {name: [] for name in datasets}
        for (name, path, _), source in zip(files, opened, strict=True):
            if isinstance(source, Source):
                sources[name].append(source)
            else:
                skipped[path] = source
        require_every_dataset(datasets, {name for name in sources if sources[name]}, skipped)

    for name, dataset in datasets.items():
        _require_normalisation(
            name, dataset, sources[name], max_events is not None or skip_bad_files
        )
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
                # A bad file gives no events here, and is dealt with when its chunk runs.
                with suppress(BadFileError):
                    left -= source.entries or sum(map(len, read_events(source, 0, left)))
                if left <= 0:
                    break
    return Plan(datasets, sources, chunks, notes, skip_bad_files, skipped, max_events is None)


def _require_normalisation(
    name: str, dataset: Dataset, sources: list[Source], incomplete: bool
) -> None:
    weighted = {source.layout.settings.weight is not None: source.path for source in sources}
    if len(weighted) > 1:
        raise InputError(
            f"{weighted[True]} has event weights and {weighted[False]} has none, so they cannot "
            "be added. Make a dataset of each, with its cross section."
        )
    if dataset.cross_section is not None:
        if dataset.sum_weights is None and sources[0].layout.settings.rows == "jets":
            raise InputError(
                f"dataset {name}: rows of jets do not say how many events were generated. "
                "Give `sum_weights` with the cross section."
            )
        if dataset.sum_weights is not None and incomplete:
            raise InputError(
                f"dataset {name}: `sum_weights` is for all its events, "
                "so none may be left out by max_events or skip_bad_files."
            )


def require_every_dataset(datasets: Iterable[str], left: set[str], skipped: dict[str, str]) -> None:
    for name in datasets:
        if name not in left:
            raise InputError(
                f"every file of the dataset {name} is bad. For example, {[*skipped.values()][-1]}"
            )


def _open_all(
    files: list[File], processor: JetProcessor, executor: Executor, skips: bool, may_defer: bool
) -> list[Source | str]:
    """Each file's source, or why it is skipped."""
    if len(files) <= _FEW_FILES:
        return [_open(processor, skips, None, file) for file in files]
    first = _open(processor, skips, None, files[0])
    like = first if may_defer and isinstance(first, Source) and first.sum_weights is None else None
    batches = [files[at : at + _FEW_FILES] for at in range(1, len(files), _FEW_FILES)]
    opened = executor.map(partial(_open_several, processor, skips, like), batches, "Opening files")
    return [first, *(source for batch in opened for source in batch)]


def _open_several(
    processor: JetProcessor, skips: bool, like: Source | None, files: list[File]
) -> list[Source | str]:
    return [_open(processor, skips, like, file) for file in files]


def _open(processor: JetProcessor, skips: bool, like: Source | None, file: File) -> Source | str:
    _, path, tree = file
    settings, level = processor.input.completed(tree=tree), processor.settings.level
    try:
        # Unpacking a small file's tree can cost more than its events, so it is done only once,
        # by the worker that reads it. Its header already shows a truncation or a duplicate.
        if like is not None and path.endswith(".root") and like.path.endswith(".root"):
            with reading(path):
                if 0 < place(path).stat().st_size < _SMALL_BYTES:
                    read = partial(_read_when_opened, path, settings, level, like)
                    return Source(path, root.header_identity(path), like.layout, read)
        return replace(open_source(path, settings, level), contents=())
    except BadFileError as error:
        if not skips:
            raise
        return str(error)


def _read_when_opened(
    path: str,
    settings: InputSettings,
    level: Level | None,
    like: Source,
    start: int,
    stop: int | None,
) -> Iterator[Events]:
    source = root.open_source(path, settings, level)
    _require_compatible([like, source])
    if (source.layout.settings.weight is None) != (like.layout.settings.weight is None):
        raise InputError(f"only one of this file and {like.path} has event weights.")
    for bounds in entry_ranges(source, stop, None):
        yield from source.read(*bounds)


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
