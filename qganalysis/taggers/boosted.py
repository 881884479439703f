"""XGBoost on every substructure observable."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import xgboost

from qganalysis.jets.particles import Array
from qganalysis.taggers.data import Examples, JetData
from qganalysis.taggers.forest import Forest
from qganalysis.taggers.model import Progress
from qganalysis.taggers.settings import TrainSettings

MOST_TREES, PATIENCE = 2000, 60


@dataclass(frozen=True)
class XGBoost:
    uses_constituents: ClassVar[bool] = False
    features: tuple[str, ...]
    booster: xgboost.Booster

    @classmethod
    def fit(
        cls, training: Examples, validation: Examples, settings: TrainSettings, progress: Progress
    ) -> tuple[Self, dict[str, Any]]:
        data = training.data
        features = settings.features or data.substructure(training.rows, vectors=True)
        train = xgboost.QuantileDMatrix(
            data.matrix(features, training.rows), training.classes, weight=training.weights
        )
        check = xgboost.QuantileDMatrix(
            data.matrix(features, validation.rows),
            validation.classes,
            weight=validation.weights,
            ref=train,
        )
        parameters = {
            "objective": "binary:logistic",
            "base_score": 0.5,
            "eta": settings.learning_rate or 0.04,
            # Deeper trees pay only with enough jets to fill them.
            "max_depth": int(np.clip(np.log(len(training) / 30) / np.log(4), 3, 8)),
            "min_child_weight": min(30, len(training) / 200),
            "subsample": 0.7,
            "colsample_bytree": 0.6,
            "lambda": 10,
            "seed": settings.seed,
        }

        class Report(xgboost.callback.TrainingCallback):
            def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
                progress(epoch + 1, MOST_TREES)
                return False

        history: dict[str, Any] = {}
        stopping = xgboost.callback.EarlyStopping(rounds=PATIENCE, save_best=True)
        booster = xgboost.train(
            parameters,
            train,
            MOST_TREES,
            evals=[(check, "validation")],
            evals_result=history,
            verbose_eval=False,
            callbacks=[stopping, Report()],
        )
        gains: dict[str, Any] = booster.get_score(importance_type="total_gain")
        largest = max(gains.values(), default=1)
        importance = {
            n: gains.get(f"f{k}", 0) / largest for k, n in enumerate(data.input_names(features))
        }
        report = {
            "trees": booster.num_boosted_rounds(),
            "validation_loss": history["validation"]["logloss"],
        }
        return cls(features, booster), report | {"importance": importance}

    def predict(self, data: JetData, rows: Array) -> Array:
        return self.booster.inplace_predict(data.matrix(self.features, rows))

    def save(self, folder: Path) -> dict[str, Any]:
        self.booster.save_model(folder / "weights.json")
        return {"features": self.features}

    @classmethod
    def load(cls, folder: Path, config: dict[str, Any]) -> Self:
        return cls(tuple(config["features"]), xgboost.Booster(model_file=folder / "weights.json"))

    def to_onnx(self) -> Any:
        stored = json.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        trees = []
        for tree in stored["trees"]:
            # A leaf's value stands in place of its condition, and a jet goes left if below it.
            condition = np.array(tree["split_conditions"], np.float32)
            links = (tree[key] for key in ("left_children", "right_children", "default_left"))
            trees.append(
                (tree["split_indices"], np.nextafter(condition, -np.inf), *links, condition)
            )
        return Forest.join(trees, 0.0).to_onnx(self.booster.num_features())
