"""The `process` stage: event files in, a folder with a jet table and histograms out."""

import uuid
from functools import partial
from typing import Any

import numpy as np

from qganalysis.errors import BadFileError
from qganalysis.execution.executors import Executor
from qganalysis.io import table
from qganalysis.io.folder import CHECKPOINTS, is_whole, output_folder, staging_of
from qganalysis.io.places import Location, Place, place, remove
from qganalysis.io.source import Source
from qganalysis.io.table import JetTable
from qganalysis.jets.identity import event_ids
from qganalysis.processors.chunks import Chunk, process_chunk, resume_chunk
from qganalysis.processors.jet_processor import JetProcessor
from qganalysis.processors.output import EmptySelectionError, write_output
from qganalysis.processors.planning import Plan, plan, require_every_dataset
from qganalysis.provenance import code_digest, digest


def process(
    inputs: Any,
    output: Location,
    *,
    label: str | None = None,
    cross_section: float | None = None,
    sum_weights: float | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    max_events: int | None = None,
    chunk_size: int | None = None,
    progress: bool = True,
    skip_bad_files: bool = False,
    **options: Any,
) -> JetTable:
    """Build jets from events, and write the jet table, histograms and summary to `output`.

    Parameters
    ----------
    inputs
        A file, folder or glob, or a list of them; a dict of datasets or a coffea fileset; or an
        awkward array with a row per event.
    label, cross_section, sum_weights
        For plain files: one label for all jets ("quark", "gluon", "signal" or "background"),
        what the weights should sum to before any cut, and for a skim what they did sum to.
    workers, scheduler
        The number of local processes (by default one a core), or a Dask address or `Client`, or
        the `ClusterSettings` of a batch system as a dict.
    max_events
        Read only the first events of each dataset.
    chunk_size
        Events a chunk. By default it follows from their size.
    skip_bad_files
        Leave out, rather than stop at, files that cannot be read. The summary lists them, and
        they count in no sum of weights.
    **options
        Those of `JetProcessor`: any field of `JetSettings`, `observables`, `particle_function`
        and `input`.

    An interrupted run resumes from its finished chunks when it is started again.
    """
    processor = JetProcessor(**options)
    shared = {"label": label, "cross_section": cross_section, "sum_weights": sum_weights}
    with Executor(workers, scheduler, progress).connected() as executor:
        planned = plan(inputs, processor, executor, max_events, chunk_size, skip_bad_files, shared)
        return process_plan(planned, processor, place(output), executor)


def process_plan(
    planned: Plan, processor: JetProcessor, output: Place, executor: Executor, reuse: bool = False
) -> JetTable:
    """With `reuse`, keep what `output` holds if it came from the same files, settings and code."""
    if planned.chunks[0].source.in_memory:
        executor = Executor(workers=1, progress=executor.progress)
    recipe = recipe_digest(processor)
    versions = {s.path: _version(s) for listed in planned.sources.values() for s in listed}
    keys = [
        digest([recipe, versions[c.source.path], c.dataset, c.label, c.start, c.stop, c.variations])
        for c in planned.chunks
    ]
    fingerprint = digest([keys, _datasets(planned, planned.skipped), planned.skipped])
    if (
        reuse
        and is_whole(output, table.STAGE)
        and JetTable.open(output).summary["fingerprint"] == fingerprint
    ):
        return JetTable.open(output)

    with output_folder(output, table.STAGE, table.CLAIMS) as staging:
        shared = staging_of(output, table.STAGE)
        checkpoints = shared / CHECKPOINTS
        checkpoints.mkdir(exist_ok=True)
        executor.require_access(
            checkpoints, [listed[0].path for listed in planned.sources.values()]
        )
        work = [(chunk, checkpoints / key) for chunk, key in zip(planned.chunks, keys, strict=True)]
        results, skipped = _run_chunks(processor, work, executor, planned)
        layout = planned.chunks[0].source.layout
        about = describe(processor, layout.level, layout.constituents)
        notes = planned.notes + [
            f"a bad file was skipped: {why.rstrip('.')}" for why in skipped.values()
        ]
        # A file that could not be read may be readable next time, so that result is never reused.
        about |= {
            "notes": notes,
            "skipped_files": skipped,
            "fingerprint": uuid.uuid4().hex if skipped else fingerprint,
        }
        parts = [(chunk.dataset, part) for chunk, part in work if chunk.source.path not in skipped]
        try:
            write_output(
                (staging, shared), results, parts, _datasets(planned, skipped), about, executor
            )
        except EmptySelectionError:
            remove(checkpoints)
            raise
    return JetTable.open(output)


def describe(
    processor: JetProcessor, level: str | None, constituents: str | None
) -> dict[str, Any]:
    """How the jets were built, for the summary."""
    function = processor.particle_function
    return {
        "definition": processor.settings.definition(level, constituents),
        "settings": processor.settings.model_dump(mode="json"),
        "input": processor.input.model_dump(mode="json", exclude_defaults=True),
        "particle_function": None
        if function is None
        else getattr(function, "__qualname__", "function"),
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
    status = place(source.path).stat()
    read_as = source.layout.settings.model_dump(mode="json")
    return [source.identity, read_as, status.st_size, status.st_mtime_ns]


def _run_chunks(
    processor: JetProcessor, work: list[tuple[Chunk, Place]], executor: Executor, planned: Plan
) -> tuple[dict[str, Any], dict[str, str]]:
    """Each dataset's summed results, and why each skipped file was."""
    skipped = dict(planned.skipped)
    while True:
        results = executor.accumulate(
            partial(_run_chunk, processor, planned.skips), work, "Building jets"
        )
        if not (failures := dict(results.get("failures", []))):
            return results["datasets"], skipped
        # A file is left out whole, so the sums are made again from the other files' checkpoints.
        skipped |= failures
        work = [(chunk, part) for chunk, part in work if chunk.source.path not in skipped]
        require_every_dataset(planned.datasets, {chunk.dataset for chunk, _ in work}, skipped)


def _run_chunk(processor: JetProcessor, skips: bool, work: tuple[Chunk, Place]) -> dict[str, Any]:
    chunk, part = work
    try:
        result = resume_chunk(processor, part) or process_chunk(processor, chunk, part)
        return {"datasets": {chunk.dataset: result}}
    except BadFileError as error:
        if not skips:
            raise
        return {"failures": [(chunk.source.path, str(error))]}


def _skimmed_from(planned: Plan, dataset: str, skipped: dict[str, str]) -> float | None:
    sums = [source.sum_weights for source in planned.sources[dataset] if source.path not in skipped]
    return sum(filter(None, sums)) if all(sums) and planned.whole_files else None


def _datasets(planned: Plan, skipped: dict[str, str]) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "cross_section": dataset.cross_section,
            "label": dataset.label,
            "skimmed_from_weight": dataset.sum_weights or _skimmed_from(planned, name, skipped),
            "files": [
                {
                    "path": source.path,
                    "format": source.layout.format,
                    "identity": source.identity,
                    "first_event": int(event_ids(source.identity, np.zeros(1))[0]),
                }
                for source in planned.sources[name]
                if source.path not in skipped
            ],
        }
        for name, dataset in planned.datasets.items()
    }
