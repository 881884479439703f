"""The `process` stage: event files in, a folder with a jet table and histograms out."""

import shutil
import uuid
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import fsspec

from qganalysis.errors import InputError
from qganalysis.execution.executors import Executor
from qganalysis.io import table
from qganalysis.io.folder import CHECKPOINTS, output_folder
from qganalysis.io.source import Source
from qganalysis.io.table import JetTable
from qganalysis.jets.identity import event_ids
from qganalysis.processors.chunks import Chunk, process_chunk, resume_chunk
from qganalysis.processors.jet_processor import JetProcessor
from qganalysis.processors.output import write_output
from qganalysis.processors.planning import Plan, plan
from qganalysis.provenance import code_digest, digest

import numpy as np


def process(
    inputs: Any,
    output: str | PathLike[str],
    *,
    workers: int | None = None,
    scheduler: Any = None,
    max_events: int | None = None,
    chunk_size: int | None = None,
    progress: bool = True,
    **options: Any,
) -> JetTable:
    """Build jets from events, and write the jet table, histograms and summary to `output`.

    Parameters
    ----------
    inputs
        A file, folder or glob, or a list of them; a dict of datasets or a coffea fileset; or an
        awkward array with a row per event.
    workers, scheduler
        The number of local processes (by default one a core), or a Dask address or `Client`.
    max_events
        Read only the first events of each dataset.
    chunk_size
        Events a chunk. By default it follows from their size.
    **options
        Those of `JetProcessor`: any field of `JetSettings`, `observables`, `particle_function`
        and `input`.

    An interrupted run resumes from its finished chunks when it is started again.
    """
    processor = JetProcessor(**options)
    executor = Executor(workers, scheduler, progress)
    planned = plan(inputs, processor, executor, max_events, chunk_size)
    if planned.chunks[0].source.in_memory:
        executor = Executor(workers=1, progress=progress)
    with output_folder(Path(output), table.STAGE, table.CLAIMS) as staging:
        checkpoints = (staging / CHECKPOINTS).resolve()
        checkpoints.mkdir(exist_ok=True)
        recipe = recipe_digest(processor)
        versions = {s.path: _version(s) for listed in planned.sources.values() for s in listed}
        work = [
            (c, checkpoints / digest([recipe, versions[c.source.path], c.dataset, c.label, c.start, c.stop, c.variations]))
            for c in planned.chunks
        ]
        results = executor.accumulate(partial(_run_chunk, processor), work, "Building jets")
        layout = planned.chunks[0].source.layout
        about = describe(processor, layout.level, layout.constituents) | {"notes": planned.notes}
        parts = [(chunk.dataset, part) for chunk, part in work]
        try:
            write_output(staging, results, parts, _datasets(planned), about, executor)
        except InputError:
            shutil.rmtree(checkpoints)
            raise
    return JetTable.open(output)


def describe(processor: JetProcessor, level: str | None, constituents: str | None) -> dict[str, Any]:
    """How the jets were built, for the summary."""
    function = processor.particle_function
    return {
        "definition": processor.settings.definition(level, constituents),
        "settings": processor.settings.model_dump(mode="json"),
        "input": processor.input.model_dump(mode="json", exclude_defaults=True),
        "particle_function": function and getattr(function, "__qualname__", repr(function)),
        "observables": processor.descriptions,
    }


def recipe_digest(processor: JetProcessor) -> str:
    """Equal for two processors only if they are sure to give the same jets.

    Users' code can change in ways that cannot be seen from here, so without a declared
    `version` it never matches.
    """
    versions = [observable.version for observable in processor.own_observables]
    if processor.particle_function is not None:
        versions.append(getattr(processor.particle_function, "version", None))
    if None in versions:
        return uuid.uuid4().hex
    return digest([code_digest(), describe(processor, None, None), versions])


def _version(source: Source) -> list[Any]:
    """What changes when a file does, even one that is updated in place."""
    if source.in_memory:
        return [uuid.uuid4().hex]
    system, path = fsspec.core.url_to_fs(source.path)
    info = system.info(path)
    changed = [str(info.get(key)) for key in ("size", "mtime", "LastModified", "ETag")]
    return [source.identity, source.layout.settings.model_dump(mode="json"), changed]


def _run_chunk(processor: JetProcessor, work: tuple[Chunk, Path]) -> dict[str, Any]:
    chunk, part = work
    if part.exists():
        return {chunk.dataset: resume_chunk(processor.descriptions, part)}
    return {chunk.dataset: process_chunk(processor, chunk, part)}


def _datasets(planned: Plan) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "cross_section": dataset.cross_section,
            "label": dataset.label,
            "files": [
                {
                    "path": source.path,
                    "format": source.layout.format,
                    "identity": source.identity,
                    "first_event": int(event_ids(source.identity, np.zeros(1))[0]),
                }
                for source in planned.sources[name]
            ],
        }
        for name, dataset in planned.datasets.items()
    }
