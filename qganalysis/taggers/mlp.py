"""A small dense network on the observables. Its scores are smooth, which suits topic fits."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from qganalysis.jets.particles import Array
from qganalysis.taggers.data import Examples, JetData
from qganalysis.taggers.network import Network, Recipe
from qganalysis.taggers.onnx_export import traced
from qganalysis.taggers.settings import TrainSettings


class MLP(Network):
    uses_constituents: ClassVar[bool] = False
    recipe = Recipe(
        learning_rate=4e-3, batch_size=512, jets_seen=3e6, most_epochs=20, weight_decay=0.2
    )

    def __init__(
        self, features: list[str], centre: list[float], spread: list[float], width: int = 64
    ):
        super().__init__()
        self.config = {"features": features, "centre": centre, "spread": spread, "width": width}
        self.features = tuple(features)
        self.centre: Tensor
        self.spread: Tensor
        self.register_buffer("centre", torch.tensor(centre), persistent=False)
        self.register_buffer("spread", torch.tensor(spread), persistent=False)
        self.head = nn.Sequential(
            nn.Linear(len(centre), width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, 1),
        )

    @classmethod
    def configure(cls, training: Examples, settings: TrainSettings) -> dict[str, Any]:
        features = settings.features or training.data.substructure(training.rows, vectors=True)
        x = np.ma.masked_invalid(
            training.data.matrix(features, training.rows[:200_000]).astype(float)
        )
        centre, spread = x.mean(axis=0).filled(0), x.std(axis=0).filled(0)
        return {
            "features": list(features),
            "centre": centre.tolist(),
            "spread": np.where(spread > 0, spread, 1).tolist(),
        }

    def encode(self, inputs: Tensor) -> Tensor:
        """Standardised and with long tails drawn in. A missing value sits below all others."""
        scaled = 2 * torch.asinh((inputs - self.centre) / (2 * self.spread))
        return torch.where(inputs.isnan(), -3.0, scaled)

    def encoded(self, data: JetData, rows: Array) -> Tensor:
        return self.encode(
            torch.from_numpy(data.matrix(self.features, rows)).to(self.centre.device)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.sigmoid(self.head(self.encode(inputs)))[:, 0]

    def to_onnx(self) -> Any:
        return traced(self, np.zeros((3, len(self.centre)), np.float32), "observables", {0: "jets"})
