"""Parquet ntuples of events or jets."""

from collections.abc import Iterator
from functools import partial

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from qganalysis.errors import InputError
from qganalysis.io.arrays import Paths, leaf_paths
from qganalysis.io.mapped import Column, branches_used, read_mapped
from qganalysis.io.ntuple import layout_of
from qganalysis.io.places import place
from qganalysis.io.settings import InputSettings
from qganalysis.io.source import Source, content_identity
from qganalysis.jets.events import Events
from qganalysis.jets.settings import Level

_BATCH_BYTES = 2**24


def recognises(head: bytes) -> bool:
    return head.startswith(b"PAR1")


def open_source(path: str, settings: InputSettings, level: Level | None) -> Source:
    with place(path).open("rb") as stream:
        file = pq.ParquetFile(stream)
        metadata, schema = file.metadata, file.schema_arrow
    if not metadata.num_rows:
        raise InputError("the file has no rows.")
    paths, lists = leaf_paths(_awkward(schema.empty_table()).layout.form)
    layout = layout_of(paths, lists, settings, level)
    used = {name: paths[name] for name in branches_used(layout.settings, paths)}
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    size = sum(group.total_byte_size for group in groups) / metadata.num_rows
    identity = content_identity(path)
    read = partial(_read, path, used, layout.settings, identity, int(_BATCH_BYTES / size) + 1)
    starts = tuple(np.cumsum([group.num_rows for group in groups]).tolist())
    return Source(path, identity, layout, read, metadata.num_rows, size, tuple(paths), starts)


def _awkward(table: pa.Table) -> ak.Array:
    # Without awkward's own metadata, which describes columns that may not have been read.
    return ak.from_arrow(table.replace_schema_metadata(None))


def _read(
    path: str,
    paths: Paths,
    settings: InputSettings,
    identity: str,
    batch_size: int,
    start: int,
    stop: int | None,
) -> Iterator[Events]:
    with place(path).open("rb") as stream:
        file = pq.ParquetFile(stream, buffer_size=2**20)
        sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
        edges = np.cumsum([0, *sizes])
        stop = int(edges[-1]) if stop is None else stop
        groups = np.flatnonzero((edges[:-1] < stop) & (edges[1:] > start))
        row = int(edges[groups[0]])
        fields = sorted({leaf[0] for leaf in paths.values()})
        for batch in file.iter_batches(batch_size, groups.tolist(), fields, use_threads=False):
            entries = np.arange(max(row, start), min(row + len(batch), stop))
            if len(entries):
                array = _awkward(pa.table(batch.slice(entries[0] - row, len(entries))))
                columns = {name: Column.of(array[leaf], name) for name, leaf in paths.items()}
                yield read_mapped(columns.__getitem__, settings, identity, entries)
            row += len(batch)
            if row >= stop:
                break
