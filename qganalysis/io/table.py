"""The jet table: Parquet parts with a row per jet, and the summary that lists them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from qganalysis.display import Table, shown
from qganalysis.errors import InputError, unknown_name
from qganalysis.io.places import Location, Place, place
from qganalysis.jets.cuts import Cut
from qganalysis.jets.particles import Array, Particles
from qganalysis.provenance import ABOUT, read_record

#: What `output_folder` needs to know about a folder with a jet table.
STAGE, CLAIMS = "jets", ("summary.json", "histograms.root", "jets/*.parquet")
_NEVER_MISSING = ("weight", "pt", "eta", "phi", "mass")


def struct_of(fields: Mapping[str, Array]) -> pa.Array:
    arrays = [pa.array(values) for values in fields.values()]
    types = [pa.field(name, a.type, False) for name, a in zip(fields, arrays, strict=True)]
    return pa.StructArray.from_arrays(arrays, fields=types)


def arrow_column(name: str, values: Array) -> tuple[pa.Field, pa.Array]:
    """A column of the table. NaN is stored as null; a vector as a list of fixed length."""
    if values.ndim == 2:
        flat = pa.array(values.ravel())
        kind = pa.list_(pa.field("element", flat.type, False), values.shape[1])
        return pa.field(name, kind, False), pa.FixedSizeListArray.from_arrays(flat, type=kind)
    nullable = values.dtype.kind == "f" and name not in _NEVER_MISSING
    array = pa.array(values, mask=np.isnan(values) if nullable else None)
    return pa.field(name, array.type, nullable), array


def to_arrow(
    dataset: str,
    columns: Mapping[str, Array],
    constituents: Particles,
    variations: Mapping[str, Array],
) -> pa.Table:
    """Selected jets in the table's schema."""
    records = struct_of(
        {
            n: v.astype(np.float32) if v.dtype.kind == "f" else v
            for n, v in constituents.columns.items()
        }
    )
    kind = pa.list_(pa.field("element", records.type, False))
    nested = {
        "dataset": pa.repeat(pa.scalar(dataset), len(constituents)),
        "constituents": pa.ListArray.from_arrays(
            constituents.offsets.astype(np.int32), records, kind
        ),
    }
    if variations:
        nested["variations"] = struct_of(variations)
    pairs = [arrow_column(name, values) for name, values in columns.items()]
    pairs += [(pa.field(name, array.type, False), array) for name, array in nested.items()]
    fields, arrays = zip(*pairs, strict=True)
    return pa.Table.from_arrays(list(arrays), schema=pa.schema(fields))


@contextmanager
def part_writer(path: Place, schema: pa.Schema) -> Iterator[pq.ParquetWriter]:
    # Dictionaries and statistics cost time on momenta, and save nothing.
    repeating = ["dataset", "constituents.list.element.pid", "constituents.list.element.charge"]
    options = {"use_dictionary": repeating, "write_statistics": ["pt"], "write_page_checksum": True}
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, schema, compression="lz4", **options) as writer,
    ):
        yield writer


def read_part(path: Place, columns: Sequence[str] | None = None) -> tuple[pa.Table, bytes]:
    """The part's rows, and the JSON record that `process` left in its metadata."""
    try:
        with (
            path.open("rb") as stream,
            pq.ParquetFile(stream, page_checksum_verification=True) as file,
        ):
            return file.read(columns, use_threads=False), file.metadata.metadata.get(
                ABOUT.encode(), b"{}"
            )
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"{path}: this part of the jet table is missing or damaged ({error}). "
            "Run `qganalysis process` again."
        ) from None


def to_numpy(table: pa.Table) -> dict[str, Array]:
    """The numeric columns, with NaN where a value is missing. Vectors are 2-D."""
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_fixed_size_list(column.type):
            flat = column.combine_chunks().flatten().to_numpy()
            columns[name] = flat.reshape(-1, column.type.list_size)
        elif pa.types.is_primitive(column.type):
            columns[name] = column.to_numpy()
    return columns


def variations_of(table: pa.Table) -> dict[str, Array]:
    if "variations" not in table.column_names:
        return {}
    struct = table["variations"].combine_chunks()
    return {field.name: struct.field(i).to_numpy() for i, field in enumerate(struct.type)}


def to_awkward(table: pa.Table, about: Mapping[str, Any]) -> ak.Array:
    """Jets as records. They carry `about`, so that a tagger can tell how they were built."""
    kept = {key: about[key] for key in ("definition", "observables")}
    return ak.from_arrow(table.replace_schema_metadata(None), attrs={ABOUT: kept})


@shown
@dataclass(frozen=True)
class JetTable:
    """A folder written by `process`, `score` or `generate`, optionally seen through some cuts."""

    folder: Place
    cuts: tuple[str, ...] = ()

    @classmethod
    def open(cls, source: "JetTable | Location") -> "JetTable":
        table = source if isinstance(source, JetTable) else cls(place(source))
        _ = table.summary
        return table

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`: counts, cut flow, settings and inputs."""
        return read_record(self.folder / "summary.json", "jets", "process")

    @property
    def parts(self) -> list[Place]:
        return [self.folder / "jets" / name for name in self.summary["parts"]]

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return list(self.summary["columns"])

    @property
    def shifts(self) -> dict[str, "JetTable"]:
        """The same events' jets under each shift of the settings."""
        names = self.summary["settings"].get("shifts", ())
        return {name: JetTable(self.folder / "shifts" / name, self.cuts) for name in names}

    def variations(self) -> dict[str, Array]:
        """Each weight variation's weights."""
        if "variations" not in self.names:
            return {}
        return variations_of(pa.concat_tables(self.tables(["variations"])))

    def where(self, *cuts: str) -> "JetTable":
        """The jets that also pass `cuts`, such as ``"200 < pt < 220"``."""
        return JetTable(self.folder, (*self.cuts, *cuts))

    def tables(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """One Arrow table per part."""
        names = list(dict.fromkeys(self.names if columns is None else columns))
        cuts = [Cut(text) for text in self.cuts]
        needed = list(dict.fromkeys([*names, *(cut.column for cut in cuts)]))
        for name in needed:
            if name not in self.names:
                raise unknown_name("column", name, self.names, str(self.folder))
        for path in self.parts:
            table = read_part(path, needed)[0]
            for cut in cuts:
                table = table.filter(cut.passes(to_numpy(table.select([cut.column]))))
            yield table.select(names)

    def columns(self, *names: str) -> dict[str, Array]:
        """NumPy arrays by name, with NaN where a value is missing."""
        return to_numpy(pa.concat_tables(self.tables(names)))

    def jets(self, columns: Sequence[str] | None = None) -> ak.Array:
        """The jets as an awkward array of records, with None where a value is missing."""
        return to_awkward(pa.concat_tables(self.tables(columns)).combine_chunks(), self.summary)

    def histogram(self, name: str) -> Any:
        """A `hist.Hist` from `histograms.root`, such as "n_pf" or "n_pf_quark"."""
        from qganalysis.io.histogram_files import read_root_histogram

        if self.cuts:
            raise InputError(
                "the stored histograms are of all jets; histogram `columns()` instead."
            )
        return read_root_histogram(self.folder / "histograms.root", name)

    def _details(self) -> list[Table]:
        rows = [
            [
                step["step"],
                f"{step['events']:,}",
                "" if step["jets"] is None else f"{step['jets']:,}",
            ]
            for step in self.summary["cut_flow"]
        ]
        return [Table("Cut flow", ["Step", "Events", "Jets"], rows)]

    def __str__(self) -> str:
        summary = self.summary
        labels = summary["labels"]
        files = sum(len(dataset.get("files", ())) for dataset in summary["datasets"].values())
        of_files = f" of {files:,} files," * (files > 1)
        lines = [
            f"{summary['jets']:,} jets from {summary['events']:,} events{of_files} in {self.folder}"
        ]
        if labels["quark_fraction"] is not None:
            lines.append(
                f"labelled quark fraction {labels['quark_fraction']:.3f}, "
                f"with {labels['unmatched_share']:.1%} of jets unmatched"
            )
        lines += [f"note: {note}" for note in summary["notes"]]
        return "\n".join(lines + [f"seen through: {', '.join(self.cuts)}"] * bool(self.cuts))
