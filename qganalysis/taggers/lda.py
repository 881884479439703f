"""Linear discriminant analysis (section 5.1 of arXiv:2211.15785)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from qganalysis.jets.particles import Array
from qganalysis.taggers.data import Examples, JetData
from qganalysis.taggers.model import Progress
from qganalysis.taggers.onnx_export import observables_graph
from qganalysis.taggers.settings import FEATURE_SETS, TrainSettings


@dataclass(frozen=True)
class LDA:
    """Fisher's direction. scikit-learn's takes no event weights."""

    uses_constituents: ClassVar[bool] = False
    features: tuple[str, ...]
    direction: Array
    offset: float

    @classmethod
    def fit(
        cls, training: Examples, validation: Examples, settings: TrainSettings, progress: Progress
    ) -> tuple[Self, dict[str, Any]]:
        features = settings.features or FEATURE_SETS["multiplicities"]
        x = training.data.complete_matrix(features, training.rows).astype(float)
        weights = training.weights
        means = np.array([np.average(x, 0, weights * (training.classes == c)) for c in (0, 1)])
        x -= means[training.classes]
        within = (x.T * weights) @ x / weights.sum()
        direction = np.linalg.lstsq(within, means[1] - means[0])[0]
        report = {
            "coefficients": dict(zip(training.data.input_names(features), direction, strict=True))
        }
        return cls(features, direction, float(-direction @ means.mean(axis=0))), report

    def predict(self, data: JetData, rows: Array) -> Array:
        return expit(data.matrix(self.features, rows) @ self.direction + self.offset)

    def save(self, folder: Path) -> dict[str, Any]:
        return {"features": self.features, "direction": self.direction, "offset": self.offset}

    @classmethod
    def load(cls, folder: Path, config: dict[str, Any]) -> Self:
        return cls(tuple(config["features"]), np.array(config["direction"]), config["offset"])

    def to_onnx(self) -> Any:
        from onnx import helper

        constants = {"direction": self.direction[:, None], "offset": np.array([self.offset])}
        node = helper.make_node("Gemm", ["observables", *constants], ["log_odds"])
        singles = {name: values.astype(np.float32) for name, values in constants.items()}
        return observables_graph([node], singles, len(self.direction))
