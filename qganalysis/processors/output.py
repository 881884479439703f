"""From finished chunks to the folder: the jet table's parts, the histograms and the summary."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from coffea.processor import accumulate

from qganalysis.errors import InputError
from qganalysis.execution.executors import Executor
from qganalysis.io import table
from qganalysis.io.histogram_files import write_root_histograms
from qganalysis.processors.histograms import for_storage
from qganalysis.processors.tally import scaled, summarise
from qganalysis.provenance import ABOUT, stamp, write_record


def write_output(
    staging: Path,
    results: Mapping[str, Mapping[str, Any]],
    parts: Sequence[tuple[str, Path]],
    datasets: Mapping[str, Mapping[str, Any]],
    about: Mapping[str, Any],
    executor: Executor,
) -> None:
    """Fill `staging`, given each dataset's summed `results` and the (dataset, checkpoint) `parts`.

    `datasets` and `about` go into the summary. A dataset with a `cross_section` is scaled to it.
    """
    factors = {
        name: _factor(name, datasets[name]["cross_section"], float(result["counts"]["sum_weights"]))
        for name, result in results.items()
    }
    names = [name for name in datasets if name in results]
    counts = accumulate(scaled(results[name]["counts"], factors[name]) for name in names)
    summary = summarise(counts)
    if not summary["jets"]:
        raise _nothing_selected(summary, counts["particles"], datasets)
    histograms = accumulate(
        {key: h * factors[name] for key, h in results[name]["histograms"].items()} for name in names
    )

    (staging / "jets").mkdir(parents=True)
    targets = [staging / "jets" / f"part-{number:05d}.parquet" for number in range(len(parts))]
    moves = [
        (part, target, factors[name]) for (name, part), target in zip(parts, targets, strict=True)
    ]
    rewriting = any(factor != 1 for factor in factors.values())
    (executor if rewriting else Executor(1, progress=False)).map(_place, moves)
    write_root_histograms(staging / "histograms.root", for_storage(histograms))
    summary["datasets"] = {}
    for name in names:
        own = summarise(results[name]["counts"])
        kept = {key: own[key] for key in ("events", "jets", "sum_weights", "sum_weights2")}
        summary["datasets"][name] = {**kept, "weight_factor": factors[name], **datasets[name]}
    contents = {"columns": pq.read_schema(targets[0]).names, "parts": [t.name for t in targets]}
    write_record(staging / "summary.json", {**stamp("jets"), **summary, **about, **contents})


def _factor(name: str, cross_section: float | None, sum_weights: float) -> float:
    if cross_section is None:
        return 1.0
    if sum_weights <= 0:
        raise InputError(
            f"dataset {name}: its weights sum to {sum_weights:g}, so they cannot be scaled to a "
            "cross section. Use more events."
        )
    return cross_section / sum_weights


def _place(move: tuple[Path, Path, float]) -> None:
    """The checkpoint itself stays, in case the run stops before it is published."""
    part, target, factor = move
    if factor == 1:
        with suppress(OSError):
            target.hardlink_to(part)
        if not target.exists():
            shutil.copyfile(part, target)
        return
    with pq.ParquetFile(part) as file, table.part_writer(target, file.schema_arrow) as writer:
        for group in range(file.num_row_groups):
            rows = file.read_row_group(group, use_threads=False)
            columns = dict(zip(rows.column_names, rows.columns, strict=True))
            columns["weight"] = pc.multiply(rows["weight"], factor)
            if variations := table.variations_of(rows):
                columns["variations"] = table.struct_of(
                    {n: w * factor for n, w in variations.items()}
                )
            writer.write_table(pa.table(columns, schema=rows.schema))
        writer.add_key_value_metadata({ABOUT: file.metadata.metadata[ABOUT.encode()]})


def _nothing_selected(
    summary: Mapping[str, Any], particles: int, datasets: Mapping[str, Mapping[str, Any]]
) -> InputError:
    paths = [file["path"] for dataset in datasets.values() for file in dataset.get("files", ())]
    where = (paths[0] + (" and the other files" if paths[1:] else "") + ": ") if paths else ""
    if not particles:
        return InputError(
            f"{where}no jets, since none of the {summary['events']:,} events has a final-state "
            "particle at this level. Use the other level."
        )
    steps = summary["cut_flow"][1:]
    failed = next(step["step"] for step in steps if not step["jets"])
    flow = "; ".join(f"{step['step']}: {step['jets']:,}" for step in steps)
    return InputError(
        f"{where}the selection is empty: no jet of {summary['events']:,} events is left after "
        f"'{failed}' (jets after each step: {flow}). Loosen that cut, or check the input's units."
    )
