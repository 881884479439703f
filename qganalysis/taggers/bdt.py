"""The boosted decision tree of arXiv:1812.09223, with its settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from qganalysis.jets.particles import Array
from qganalysis.taggers.data import Examples, JetData
from qganalysis.taggers.forest import Forest
from qganalysis.taggers.model import Progress
from qganalysis.taggers.settings import FEATURE_SETS, TrainSettings

TREES = 50


@dataclass(frozen=True)
class PaperBDT:
    uses_constituents: ClassVar[bool] = False
    features: tuple[str, ...]
    inputs: int
    forest: Forest

    @classmethod
    def fit(
        cls, training: Examples, validation: Examples, settings: TrainSettings, progress: Progress
    ) -> tuple[Self, dict[str, Any]]:
        from sklearn.ensemble import GradientBoostingClassifier

        features = settings.features or FEATURE_SETS["full"]
        x = training.data.complete_matrix(features, training.rows)
        rate = settings.learning_rate or 1.0
        classifier = GradientBoostingClassifier(
            n_estimators=TREES,
            max_depth=4,
            subsample=0.9,
            learning_rate=rate,
            random_state=settings.seed,
        )
        classifier.fit(
            x,
            training.classes,
            training.weights,
            monitor=lambda done, *_: progress(done + 1, TREES),
        )
        trees = [estimator.tree_ for estimator in classifier.estimators_[:, 0]]
        fields = [
            (
                t.feature,
                t.threshold,
                t.children_left,
                t.children_right,
                np.zeros(t.node_count),
                rate * t.value[:, 0, 0],
            )
            for t in trees
        ]
        prior = classifier.init_.class_prior_
        forest = Forest.join(fields, np.log(prior[1] / prior[0]))
        importance = gini_importance(trees, x, training.classes, training.weights)
        names = training.data.input_names(features)
        return cls(features, x.shape[1], forest), {
            "importance": dict(zip(names, importance, strict=True))
        }

    def predict(self, data: JetData, rows: Array) -> Array:
        return self.forest.predict(data.matrix(self.features, rows))

    def save(self, folder: Path) -> dict[str, Any]:
        save_file(self.forest._asdict(), folder / "weights.safetensors")
        return {"features": self.features, "inputs": self.inputs}

    @classmethod
    def load(cls, folder: Path, config: dict[str, Any]) -> Self:
        return cls(
            tuple(config["features"]),
            config["inputs"],
            Forest(**load_file(folder / "weights.safetensors")),
        )

    def to_onnx(self) -> Any:
        return self.forest.to_onnx(self.inputs)


def gini_importance(trees: list[Any], x: Array, classes: Array, weights: Array) -> Array:
    """Σ p(t) Δi(t) over the nodes that split on each input, with the largest set to one.

    These are Eqs. 5 and 6 of the paper, with i = 2 p₁ p₂ from the classes of the jets in a node.
    scikit-learn's own importance uses the boosting residuals instead.
    """
    importance = np.zeros(x.shape[1])
    for tree in trees:
        leaf = tree.apply(x)
        sums = np.array(
            [np.bincount(leaf, weights * (classes == c), tree.node_count) for c in (0, 1)]
        )
        splits = np.flatnonzero(tree.children_left >= 0)
        left, right = tree.children_left[splits], tree.children_right[splits]
        for node, a, b in zip(splits[::-1], left[::-1], right[::-1], strict=True):
            sums[:, node] = sums[:, a] + sums[:, b]
        impurity = 2 * sums.prod(axis=0) / np.maximum(sums.sum(axis=0), 1e-300)
        np.add.at(
            importance, tree.feature[splits], impurity[splits] - impurity[left] - impurity[right]
        )
    return importance / max(importance.max(), 1e-300)
