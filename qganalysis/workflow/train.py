"""The `train` stage: jet tables in, a tagger with its metrics and figures out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qganalysis.errors import InputError, unknown_name
from qganalysis.io.places import Location
from qganalysis.io.table import JetTable, to_awkward
from qganalysis.provenance import stamp, write_record
from qganalysis.taggers.data import Examples, JetData
from qganalysis.taggers.model import model_class
from qganalysis.taggers.settings import FEATURE_SETS, TrainSettings
from qganalysis.taggers.tagger import PARTICLE_WITNESSES
from qganalysis.taggers.training import Training, examples_of, train_and_test
from qganalysis.workflow.outputs import stage_output
from qganalysis.workflow.progress import progress_bar
from qganalysis.workflow.tables import common_description, open_tables, provenance_of

STAGE, CLAIMS = "train", ("metrics.json", "tagger.json", "weights.*")


def train(
    tables: Any,
    output: Location | None = None,
    *,
    style: str = "default",
    progress: bool = True,
    **options: Any,
) -> Training:
    """Train a tagger on one or more jet tables, and test it on held-out events.

    `options` are the fields of `TrainSettings`, such as ``model="pairnet"`` and `seed`. With
    `output`, the tagger, `metrics.json` and the figures are written there.
    """
    settings = TrainSettings.parse(options)
    opened = open_tables(tables, settings.cuts)
    with stage_output(output, STAGE, CLAIMS, style) as out:
        examples = load_examples(opened, settings)
        with progress_bar(f"Training {settings.model}", progress) as report:
            training = train_and_test(examples, settings, report)
        if out:
            from qganalysis.plotting.tagging import draw_training

            training.tagger.save(out.folder)
            about = {"settings": settings.model_dump(mode="json"), "inputs": provenance_of(opened)}
            write_record(
                out.folder / "metrics.json", {**stamp("metrics"), **training.metrics, **about}
            )
            draw_training(training, out.album)
    return training


def load_examples(tables: Sequence[JetTable], settings: TrainSettings) -> Examples:
    """The jets of `tables` with their classes, holding only the columns that the model needs."""
    if settings.classes == "samples" and len(tables) < 2:
        raise InputError("training one sample against another needs at least two tables.")
    about = common_description(tables)
    names = [
        "event",
        "rank",
        "weight",
        "label",
        "pt",
        "eta",
        *FEATURE_SETS["full"],
        *PARTICLE_WITNESSES,
    ]
    if model_class(settings.model).uses_constituents:
        names.append("constituents")
        about["observables"] = {n: a for n, a in about["observables"].items() if n in names}
    for name in settings.features or ():
        if name in ("label", "weight", "event", "entry", "dataset", "constituents", "variations"):
            raise InputError(f"{name} is not a property of a jet, so it cannot be a feature.")
        if name not in tables[0].names:
            raise unknown_name("column", name, tables[0].names, str(tables[0].folder))
    names += [*about["observables"], *(settings.features or ())]

    sizes = [0] * len(tables)

    def batches() -> Any:
        for number, table in enumerate(tables):
            for rows in table.tables(names):
                sizes[number] += len(rows)
                yield to_awkward(rows, about)

    data = JetData.of(batches(), about)
    if not len(data):
        raise InputError(f"no jets pass the cuts {', '.join(tables[0].cuts)}.")
    by_sample = np.repeat(np.arange(len(tables)) == 0, sizes).astype(np.int8)
    return examples_of(
        data, by_sample if settings.classes == "samples" else data["label"], settings
    )
