"""One chunk's work: read it, build its jets, and leave one Parquet part as its checkpoint."""

import json
import math
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from coffea.processor import accumulate

from qganalysis.io import table
from qganalysis.io.formats import read_events
from qganalysis.io.source import Source
from qganalysis.processors.histograms import fill_histograms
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
    return list(zip(bounds[:-1], bounds[1:], strict=True))


def process_chunk(processor: JetProcessor, chunk: Chunk, part: Path) -> dict[str, Any]:
    """Write the chunk's jets to `part`, whole or not at all, and return its counts and histograms."""
    total = None
    scratch = part.with_suffix(f".{uuid.uuid4().hex}.tmp")
    with ExitStack() as stack:
        stack.callback(scratch.unlink, missing_ok=True)
        writer = None
        for events in read_events(chunk.source, chunk.start, chunk.stop):
            events = replace(events, variations={n: events.variations[n] for n in chunk.variations})
            jets = processor.select(events, chunk.label)
            rows = table.to_arrow(chunk.dataset, jets.columns, jets.constituents, jets.variations)
            writer = writer or stack.enter_context(table.part_writer(scratch, rows.schema))
            writer.write_table(rows)
            histograms = fill_histograms(processor.descriptions, jets.columns, jets.variations)
            total = accumulate(
                [{"counts": tally_of(events, jets), "histograms": histograms}], total
            )
        assert writer is not None
        assert total is not None
        about = {**stamp("jets"), "counts": total["counts"]}
        writer.add_key_value_metadata({ABOUT: to_json(about, None)})
        writer.close()
        scratch.replace(part)
    return dict(total)


def resume_chunk(descriptions: dict[str, Any], part: Path) -> dict[str, Any]:
    """What `process_chunk` returned when it wrote `part`."""
    metadata = pq.read_metadata(part)
    counts = json.loads(metadata.metadata[ABOUT.encode()])["counts"]
    names: Sequence[str] = metadata.schema.to_arrow_schema().names
    rows = table.read_part(part, [name for name in names if name != "constituents"])
    histograms = fill_histograms(descriptions, table.to_numpy(rows), table.variations_of(rows))
    return {"counts": tally_from_json(counts), "histograms": histograms}
