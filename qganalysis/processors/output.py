"""From finished chunks to the folder: the jet table's parts, the histograms and the summary."""

from collections.abc import Mapping, Sequence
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
from qganalysis.io.places import Place, copy
from qganalysis.jets.particles import Array
from qganalysis.processors.chunks import checkpoint_of
from qganalysis.processors.histograms import for_storage, scaled_sums, to_histograms
from qganalysis.processors.tally import remarks, scaled, summarise
from qganalysis.provenance import ABOUT, stamp, write_record


class EmptySelectionError(InputError):
    """No jet passes, so the finished chunks are of no further use."""


def write_output(
    staging: tuple[Path, Place],
    results: Mapping[str, Mapping[str, Any]],
    parts: Sequence[tuple[str, Place]],
    datasets: Mapping[str, Mapping[str, Any]],
    about: Mapping[str, Any],
    executor: Executor,
    shift: str = "",
) -> dict[str, Array]:
    """Fill the staging folder, as this process and as the workers reach it.

    `results` are each dataset's summed results and `parts` the (dataset, checkpoint) pairs.
    `datasets` and `about` go into the summary; one with a `cross_section` is scaled to it.
    Each shift gets a folder of the same form below. Returns the histograms' sums.
    """
    local, shared = staging
    own = {name: results[name][shift] for name in datasets}
    factors = {
        name: _factor(
            name,
            datasets[name]["cross_section"],
            datasets[name].get("skimmed_from_weight") or float(result["counts"]["sum_weights"]),
        )
        for name, result in own.items()
    }
    counts = accumulate(scaled(own[name]["counts"], factors[name]) for name in own)
    summary = summarise(counts)
    if not summary["jets"]:
        raise _nothing_selected(summary, counts["particles"], datasets)
    if not summary["sum_weights2"]:
        raise EmptySelectionError("every event weight is zero. Check `input.weight`.")
    sums = accumulate(scaled_sums(own[name]["sums"], factors[name]) for name in own)

    local.mkdir(parents=True, exist_ok=True)
    (shared / "jets").mkdir(parents=True)
    targets = [shared / "jets" / f"part-{number:05d}.parquet" for number in range(len(parts))]
    moves = [
        (checkpoint_of(part, shift), target, factors[name])
        for (name, part), target in zip(parts, targets, strict=True)
    ]
    only_links = isinstance(shared, Path) and all(factor == 1 for factor in factors.values())
    (Executor(1, progress=False) if only_links else executor).map(_place, moves)
    with targets[0].open("rb") as file:
        schema = pq.read_schema(file)

    unshifted = {**about, "settings": about["settings"] | {"shifts": {}}}
    shifts = {
        name: write_output(
            (local / "shifts" / name, shared / "shifts" / name),
            results,
            parts,
            datasets,
            unshifted | {"shift": given},
            executor,
            name,
        )
        for name, given in about["settings"]["shifts"].items()
    }
    variations = (
        [f.name for f in schema.field("variations").type] if "variations" in schema.names else []
    )
    histograms = to_histograms(about["observables"], sums, variations, shifts)
    write_root_histograms(local / "histograms.root", for_storage(histograms))
    summary["datasets"] = {}
    for name, result in own.items():
        alone = summarise(result["counts"])
        kept = {key: alone[key] for key in ("events", "jets", "sum_weights", "sum_weights2")}
        summary["datasets"][name] = {**kept, "weight_factor": factors[name], **datasets[name]}
    contents = {
        "columns": schema.names,
        "variations": variations,
        "parts": [t.name for t in targets],
    }
    notes = [*about["notes"], *remarks(summary, about["definition"]["level"], datasets)]
    record = {**stamp("jets"), **summary, **about, **contents, "notes": notes}
    write_record(local / "summary.json", record)
    return sums


def _factor(name: str, cross_section: float | None, sum_weights: float) -> float:
    if cross_section is None:
        return 1.0
    if sum_weights <= 0:
        raise InputError(
            f"dataset {name}: its weights sum to {sum_weights:g}, so they cannot be scaled to a "
            "cross section. Use more events."
        )
    return cross_section / sum_weights


def _place(move: tuple[Place, Place, float]) -> None:
    """The checkpoint itself stays, in case the run stops before it is published."""
    part, target, factor = move
    # A task that is run again must not write through a link to the checkpoint.
    target.unlink(missing_ok=True)
    if factor == 1:
        copy(part, target)
        return
    with (
        part.open("rb") as stream,
        pq.ParquetFile(stream) as file,
        table.part_writer(target, file.schema_arrow) as writer,
    ):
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
) -> EmptySelectionError:
    paths = [file["path"] for dataset in datasets.values() for file in dataset.get("files", ())]
    where = (paths[0] + (" and the other files" if paths[1:] else "") + ": ") if paths else ""
    if not particles:
        return EmptySelectionError(
            f"{where}no jets, since none of the {summary['events']:,} events has a final-state "
            "particle (status 1) at this level. Use the other level, or check the status codes."
        )
    steps = summary["cut_flow"][1:]
    failed = next(step["step"] for step in steps if not step["jets"])
    flow = "; ".join(f"{step['step']}: {step['jets']:,}" for step in steps)
    return EmptySelectionError(
        f"{where}the selection is empty: no jet of {summary['events']:,} events is left after "
        f"'{failed}' (jets after each step: {flow}). Loosen that cut, or check the input's units."
    )
