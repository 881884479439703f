"""One chunk's work: read it, build its jets, and leave one Parquet part as its checkpoint."""

import json
import math
import uuid
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from coffea.processor import accumulate

from qganalysis.errors import InputError
from qganalysis.io import table
from qganalysis.io.formats import read_events
from qganalysis.io.places import Place
from qganalysis.io.source import Source
from qganalysis.processors.histograms import fill_sums
from qganalysis.processors.jet_processor import JetProcessor
from qganalysis.processors.tally import tally_from_json, tally_of
from qganalysis.provenance import ABOUT, stamp, to_json

#: The uncompressed input of a chunk, and its most events. Working memory is some ten times that.
CHUNK_BYTES, CHUNK_EVENTS = 40 * 2**20, 20_000


@dataclass(frozen=True)
class Chunk:
    dataset: str
    label: int | None
    source: Source
    start: int
    stop: int | None
    #: The weight variations to keep: those that every file of the run has.
    variations: tuple[str, ...] = ()


def entry_ranges(
    source: Source, limit: int | None, size: int | None
) -> list[tuple[int, int | None]]:
    """The chunks of the file's first `limit` entries: `size` long, or as memory allows."""
    if source.entries is None:
        return [(0, limit)]
    stop = min(source.entries, limit or source.entries)
    if size is None:
        most = min(CHUNK_EVENTS, CHUNK_BYTES / max(source.bytes_per_entry, 1))
        size = math.ceil(stop / math.ceil(stop / max(most, 1)))
    edges = np.arange(size, stop, size)
    if source.boundaries is not None:
        edges = np.array(source.boundaries)[np.searchsorted(source.boundaries, edges)]
    bounds = sorted({0, *edges[edges < stop].tolist(), stop})
    return list(pairwise(bounds))


def checkpoint_of(part: Place, shift: str) -> Place:
    return part.parent / f"{part.name}.{shift}" if shift else part


def process_chunk(processor: JetProcessor, chunk: Chunk, part: Place) -> dict[str, Any]:
    """Write the chunk's jets to `part`, whole or not at all, and return its counts and sums.

    Those are under "" and under each shift's name. The shifts' parts are written first.
    """
    shifts = [*processor.settings.shifts, ""]
    scratch = {shift: part.parent / f"{uuid.uuid4().hex}.tmp" for shift in shifts}
    totals: dict[str, Any] = {}
    with ExitStack() as removing:
        for path in scratch.values():
            removing.callback(path.unlink, missing_ok=True)
        with ExitStack() as closing:
            writers = {}
            for events in read_events(chunk.source, chunk.start, chunk.stop):
                events = replace(
                    events, variations={n: events.variations[n] for n in chunk.variations}
                )
                for shift, jets in processor.select(events, chunk.label).items():
                    rows = table.to_arrow(
                        chunk.dataset, jets.columns, jets.constituents, jets.variations
                    )
                    if shift not in writers:
                        writers[shift] = closing.enter_context(
                            table.part_writer(scratch[shift], rows.schema)
                        )
                    writers[shift].write_table(rows)
                    sums = fill_sums(processor.descriptions, jets.columns, jets.variations)
                    totals[shift] = accumulate(
                        [{"counts": tally_of(events, jets), "sums": sums}], totals.get(shift)
                    )
            for shift, writer in writers.items():
                about = {**stamp("jets"), "counts": totals[shift]["counts"]}
                writer.add_key_value_metadata({ABOUT: to_json(about, None)})
        for shift in shifts:
            scratch[shift].replace(checkpoint_of(part, shift))  # type: ignore[arg-type]
    return totals


def resume_chunk(processor: JetProcessor, part: Place) -> dict[str, Any] | None:
    """What `process_chunk` returned when it wrote `part`; None if that is absent or damaged."""
    totals = {}
    for shift in ("", *processor.settings.shifts) if part.exists() else ():
        try:
            rows, about = table.read_part(checkpoint_of(part, shift))
        except InputError:
            return None
        sums = fill_sums(processor.descriptions, table.to_numpy(rows), table.variations_of(rows))
        totals[shift] = {"counts": tally_from_json(json.loads(about)["counts"]), "sums": sums}
    return totals or None
