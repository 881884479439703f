"""The `score` stage: a jet table again, with a tagger's score as one more observable."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from coffea.processor import accumulate

from qganalysis.errors import InputError
from qganalysis.io import table as tables
from qganalysis.io.folder import output_folder
from qganalysis.io.histogram_files import write_root_histograms
from qganalysis.io.table import JetTable
from qganalysis.processors.histograms import fill_histograms, for_storage
from qganalysis.provenance import digest, stamp, write_record
from qganalysis.taggers.tagger import load_tagger
from qganalysis.workflow.progress import progress_bar


def score(
    tagger: Any,
    table: Any,
    output: str | PathLike[str],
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
    observables = summary["observables"] | {name: tagger.observable(name).describe()}
    histograms, seen, missing = None, 0, 0
    with (
        output_folder(Path(output), tables.STAGE, tables.CLAIMS) as staging,
        progress_bar("Scoring", progress) as report,
    ):
        (staging / "jets").mkdir()
        for done, (path, rows) in enumerate(zip(source.parts, source.tables(), strict=True)):
            present = [column for column in tagger.columns if column in rows.column_names]
            scores = tagger.score(tables.to_awkward(rows.select(present), summary), allow_mismatch)
            field, column = tables.arrow_column(name, scores)
            rows = rows.drop_columns([name] if name in rows.column_names else []).append_column(
                field, pa.chunked_array([column])
            )
            with tables.part_writer(staging / "jets" / path.name, rows.schema) as writer:
                writer.write_table(rows)
            columns = tables.to_numpy(rows)
            histograms = accumulate(
                [fill_histograms(observables, columns, tables.variations_of(rows))], histograms
            )
            seen += int(tagger.trained_on(columns["event"]).sum())
            missing += int(np.isnan(scores).sum())
            report(done + 1, len(source.parts))
        assert histograms is not None
        write_root_histograms(staging / "histograms.root", for_storage(histograms))
        note = f"{seen:,} jets are from events that {name} may have trained on; topic fits of it leave them out"
        record = (
            summary
            | stamp("jets")
            | {
                "observables": observables,
                "columns": rows.column_names,
                "missing": summary["missing"] | ({name: missing} if missing else {}),
                "notes": summary["notes"] + [note] * bool(seen),
                "scores": summary.get("scores", {})
                | {name: tagger.settings.model_dump(mode="json")},
                "fingerprint": digest([summary.get("fingerprint"), name, tagger.version]),
            }
        )
        write_record(staging / "summary.json", record)
    return JetTable.open(output)
