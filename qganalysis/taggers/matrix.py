"""Train-by-test matrices: how a tagger trained on one sample does on another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qganalysis.jets.particles import Array
from qganalysis.taggers.data import Examples
from qganalysis.taggers.metrics import Performance
from qganalysis.taggers.model import Progress
from qganalysis.taggers.settings import TrainSettings
from qganalysis.taggers.training import fit_tagger, performance_on, split


@dataclass(frozen=True)
class Matrix:
    """``performance[trained][tested]``, always on held-out events."""

    performance: dict[str, dict[str, Performance]]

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

    def describe(self) -> dict[str, Any]:
        return {
            "names": self.names,
            "rows": "trained on",
            "auc": self.auc,
            "auc_error": self.auc_error,
        }

    def __str__(self) -> str:
        width = max(15, *map(len, self.names)) + 2
        lines = ["train \\ test".ljust(width) + "".join(name.ljust(width) for name in self.names)]
        for name, row in self.performance.items():
            cells = (f"{cell.auc:.3f} ± {cell.auc_error:.3f}" for cell in row.values())
            lines.append("".join(text.ljust(width) for text in (name, *cells)))
        return "\n".join(line.rstrip() for line in lines)


def train_by_test(
    samples: Mapping[str, Examples], settings: TrainSettings, progress: Progress
) -> Matrix:
    """The split follows each event's identity, so samples may share events, as two levels do."""
    parts = {name: split(examples, settings) for name, examples in samples.items()}
    performance = {}
    for done, (trained, (seen, _)) in enumerate(parts.items()):
        tagger, _ = fit_tagger(seen, settings, lambda *_: None)
        performance[trained] = {
            tested: performance_on(
                test, tagger.score_data(test.data, test.rows, allow_mismatch=True), settings
            )
            for tested, (_, test) in parts.items()
        }
        progress(done + 1, len(parts))
    return Matrix(performance)
