"""The `score` stage: a jet table again, with a tagger's score as one more observable."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from coffea.processor import accumulate

from qganalysis.errors import InputError
from qganalysis.io import table as tables
from qganalysis.io.folder import output_folder
from qganalysis.io.histogram_files import write_root_histograms
from qganalysis.io.places import Location
from qganalysis.io.table import JetTable
from qganalysis.jets.particles import Array
from qganalysis.processors.histograms import fill_sums, for_storage, to_histograms
from qganalysis.provenance import digest, stamp, write_record
from qganalysis.taggers.model import Progress
from qganalysis.taggers.tagger import Tagger, load_tagger
from qganalysis.workflow.progress import progress_bar


def score(
    tagger: Any,
    table: Any,
    output: Location,
    *,
    name: str = "score",
    allow_mismatch: bool = False,
    progress: bool = True,
) -> JetTable:
    """Write `table` to `output` with the column `name`: the tagger's score, higher for quarks.

    `tagger` is a `Tagger` or its folder. Jets built with other settings than its training jets
    are refused, unless `allow_mismatch` asks for that comparison.
    """
    source, tagger = JetTable.open(table), load_tagger(tagger)
    summary = source.summary
    if source.cuts:
        raise InputError("a table is scored whole; apply `where` to the result.")
    if name in source.names and summary["observables"].get(name, {}).get("kind") != "learned":
        raise InputError(f"{source.folder} already has a column {name!r}; choose another name.")
    tagger.check(summary["definition"], allow_mismatch)
    with (
        output_folder(output, tables.STAGE, tables.CLAIMS) as staging,
        progress_bar("Scoring", progress) as report,
    ):
        _write_scored(tagger, source, staging, name, report)
    return JetTable.open(output)


def _write_scored(
    tagger: Tagger, source: JetTable, folder: Path, name: str, report: Progress
) -> dict[str, Array]:
    """Write the table and those of its shifts, and return its histograms' sums."""
    summary = source.summary
    observables = summary["observables"] | {name: tagger.observable(name).describe()}
    sums, seen, missing, outside = None, 0, 0, 0
    low, high = tagger.pt_range
    (folder / "jets").mkdir(parents=True)
    for done, (path, rows) in enumerate(zip(source.parts, source.tables(), strict=True)):
        present = [column for column in tagger.columns if column in rows.column_names]
        scores = tagger.score(tables.to_awkward(rows.select(present), summary), allow_mismatch=True)
        field, column = tables.arrow_column(name, scores)
        rows = rows.drop_columns([name] if name in rows.column_names else [])
        rows = rows.append_column(field, pa.chunked_array([column]))
        with tables.part_writer(folder / "jets" / path.name, rows.schema) as writer:
            writer.write_table(rows)
        columns, variations = tables.to_numpy(rows), tables.variations_of(rows)
        sums = accumulate([fill_sums(observables, columns, variations)], sums)
        seen += int(tagger.trained_on(columns["event"]).sum())
        outside += int(((columns["pt"] < 0.9 * low) | (columns["pt"] > 1.1 * high)).sum())
        missing += int(np.isnan(scores).sum())
        report(done + 1, len(source.parts))
    assert sums is not None
    shifts = {
        shift: _write_scored(tagger, own, folder / "shifts" / shift, name, report)
        for shift, own in source.shifts.items()
    }
    histograms = to_histograms(observables, sums, variations, shifts)
    write_root_histograms(folder / "histograms.root", for_storage(histograms))
    notes = {
        f"are from {name}'s training events; topic fits of it leave them out": seen,
        f"lie over 10% outside the {low:.0f}–{high:.0f} GeV that {name} was trained on": outside,
    }
    changes = {
        "observables": observables,
        "columns": rows.column_names,
        "missing": summary["missing"] | ({name: missing} if missing else {}),
        "notes": summary["notes"] + [f"{n:,} jets {what}" for what, n in notes.items() if n],
        "scores": summary.get("scores", {}) | {name: tagger.settings.model_dump(mode="json")},
        "fingerprint": digest([summary.get("fingerprint"), name, tagger.version]),
    }
    write_record(folder / "summary.json", summary | stamp("jets") | changes)
    return sums
