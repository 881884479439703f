"""A train-by-test matrix over jet tables, or over slices of them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from qganalysis import plotting
from qganalysis.errors import InputError
from qganalysis.io.places import Location
from qganalysis.provenance import stamp, write_record
from qganalysis.taggers.matrix import Matrix, train_by_test
from qganalysis.taggers.settings import TrainSettings
from qganalysis.workflow.outputs import stage_output
from qganalysis.workflow.progress import progress_bar
from qganalysis.workflow.tables import open_tables, provenance_of
from qganalysis.workflow.train import load_examples


def transfer_matrix(
    samples: Any,
    output: Location | None = None,
    *,
    bins: tuple[str, Sequence[float]] | None = None,
    style: str = "default",
    progress: bool = True,
    **options: Any,
) -> Matrix:
    """Train a tagger on each sample, and test it on the held-out events of every one.

    `samples` maps names to jet tables (one or several each), such as generators or levels.
    `bins`, a column and its edges, slices each further; `samples` may then be just the tables.
    `options` are those of `train`.
    """
    settings = TrainSettings.parse(options)
    named = samples if isinstance(samples, Mapping) else {"": samples}
    slices: dict[str, list[str]] = {"": []}
    if bins is not None:
        slices = {
            f"{low:g}–{high:g}": [f"{low} <= {bins[0]} < {high}"] for low, high in pairwise(bins[1])
        }
    tables = {
        f"{name} {label}".strip(): open_tables(sources, [*settings.cuts, *cuts])
        for name, sources in named.items()
        for label, cuts in slices.items()
    }
    if len(tables) < 2:
        raise InputError("a matrix needs at least two samples, or bins with at least three edges.")
    with stage_output(output, "matrix", ["matrix.json"], style) as out:
        examples = {}
        for name, own in tables.items():
            try:
                examples[name] = load_examples(own, settings)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        with progress_bar(f"Training {settings.model}", progress) as report:
            matrix = train_by_test(examples, settings, report)
        if out:
            inputs = {name: provenance_of(own) for name, own in tables.items()}
            about = {"settings": settings.model_dump(mode="json"), "inputs": inputs}
            write_record(
                out.folder / "matrix.json", {**stamp("metrics"), **matrix.describe(), **about}
            )
            out.album.add("matrix", plotting.plot_matrix, matrix)
    return matrix
