"""Train-by-test matrices: how a tagger trained on one sample does on another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qganalysis.display import Table, shown
from qganalysis.jets.particles import Array
from qganalysis.taggers.data import Examples
from qganalysis.taggers.metrics import Performance
from qganalysis.taggers.model import Progress
from qganalysis.taggers.settings import TrainSettings
from qganalysis.taggers.training import (
    by_multiplicity,
    fit_tagger,
    for_stopping,
    performance_on,
    split,
)


@shown
@dataclass(frozen=True)
class Matrix:
    """``performance[trained][tested]``, always on held-out events."""

    performance: dict[str, dict[str, Performance]]
    #: How many jets each row's tagger was trained on.
    training_jets: dict[str, int]
    #: The multiplicity alone, on each column's jets.
    baseline: dict[str, Performance]

    @property
    def names(self) -> list[str]:
        return list(self.performance)

    @property
    def auc(self) -> Array:
        return np.array([[cell.auc for cell in row.values()] for row in self.performance.values()])

    @property
    def auc_error(self) -> Array:
        return np.array(
            [[cell.auc_error for cell in row.values()] for row in self.performance.values()]
        )

    @property
    def diagonal(self) -> dict[str, Performance]:
        """Each sample's own tagger on it."""
        return {name: row[name] for name, row in self.performance.items()}

    def describe(self) -> dict[str, Any]:
        return {
            "names": self.names,
            "rows": "trained on",
            "auc": self.auc,
            "auc_error": self.auc_error,
            "n_pf_alone": [cell.auc for cell in self.baseline.values()],
            "training_jets": list(self.training_jets.values()),
        }

    def table(self, title: str = "AUC") -> Table:
        rows = [
            [name, *(cell.auc_text for cell in row.values()), f"{self.training_jets[name]:,}"]
            for name, row in self.performance.items()
        ]
        rows.append(["n_pf alone", *(cell.auc_text for cell in self.baseline.values()), ""])
        return Table(title, ["train / test", *self.names, "training jets"], rows)

    def __str__(self) -> str:
        return str(self.table())


def train_by_test(
    samples: Mapping[str, Examples], settings: TrainSettings, progress: Progress
) -> Matrix:
    """The split follows each event's identity, so samples may share events, as two levels do.

    Unless `max_jets` is set, every row trains on as many jets as the smallest can, since a
    difference in size would pass for one between the samples.
    """
    parts = {name: split(examples, settings) for name, examples in samples.items()}
    if settings.max_jets is None:
        fewest = min(int((~for_stopping(seen, settings)).sum()) for seen, _ in parts.values())
        settings = settings.model_copy(update={"max_jets": fewest})
    performance, sizes = {}, {}
    for done, (trained, (seen, _)) in enumerate(parts.items()):
        tagger, report = fit_tagger(seen, settings, lambda *_: None)
        sizes[trained] = report["training_jets"]
        performance[trained] = {
            tested: performance_on(
                test, tagger.score_data(test.data, test.rows, allow_mismatch=True), settings
            )
            for tested, (_, test) in parts.items()
        }
        progress(done + 1, len(parts))
    baseline = {name: by_multiplicity(test, settings) for name, (_, test) in parts.items()}
    return Matrix(performance, sizes, baseline)
