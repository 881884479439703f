"""An example of a tagger, for `taggers/`: a sum over constituents, as in arXiv:1810.05165."""

from typing import Any

import torch
from torch import Tensor, nn

from qganalysis.taggers.data import Examples
from qganalysis.taggers.kinematics import centre
from qganalysis.taggers.network import Network, Recipe
from qganalysis.taggers.settings import TrainSettings


class DeepSets(Network):
    recipe = Recipe(learning_rate=1e-2, batch_size=256, jets_seen=1e6, most_epochs=10)

    def __init__(self) -> None:
        super().__init__()
        self.config = {}
        self.each = nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU())
        self.head = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 1))

    @classmethod
    def configure(cls, training: Examples, settings: TrainSettings) -> dict[str, Any]:
        return {}

    def encode(self, constituents: Tensor) -> Tensor:
        c = centre(constituents)
        inputs = 5 * torch.stack([c.pt / c.jet_pt, c.delta_eta, c.delta_phi], -1)
        return (self.each(inputs) * c.real[..., None]).sum(1) / 20
