"""The LoLa tagger of arXiv:1812.09223, for one jet or, as in its section 4, for two."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qganalysis.jets.particles import Array
from qganalysis.taggers.data import PADDED_FIELDS, Examples, JetData, leading_pairs
from qganalysis.taggers.kinematics import centre
from qganalysis.taggers.lola_layers import FEATURES, LorentzLayers
from qganalysis.taggers.network import Network, Recipe
from qganalysis.taggers.onnx_export import traced
from qganalysis.taggers.settings import TrainSettings

TRAINABLE_COLUMNS = 15
#: The paper's preset: momenta in units of this many GeV, and L2 on the dense layers.
PAPER_UNIT, PAPER_L2 = 500.0, 5e-4
#: In units of the jet's pT, the size above which each feature is compressed to its logarithm.
_SCALES = (1e-3, 1e-2, 1e-3, 1e-1, 1e-3, 1e-3, 1e-4, 1e-4, 1e-2, 1e-4)


class LoLa(Network):
    def __init__(self, constituents: int, charge: bool, paper: bool, two_jets: bool):
        super().__init__()
        self.config = {
            "constituents": constituents,
            "charge": charge,
            "paper": paper,
            "two_jets": two_jets,
        }
        self.n, self.paper, self.two_jets = constituents, paper, two_jets
        self.recipe = Recipe(2e-3, 512, 1.4e6, 12, weight_decay=0.5)
        if paper:
            self.recipe = Recipe(1e-5, 128, 2e7, 100, anneal=False)
        self.layers = LorentzLayers(constituents, TRAINABLE_COLUMNS, charge)
        inputs = FEATURES * self.layers.columns
        self.hidden = (nn.Linear(inputs, 100), nn.Linear(100, 50))
        self.dense = nn.Sequential(
            nn.Identity() if paper else nn.BatchNorm1d(inputs, eps=0.05),
            *(self.hidden[0], nn.ReLU(), nn.Dropout(0.2)),
            *(self.hidden[1], nn.ReLU(), nn.Dropout(0.1)),
        )
        if paper:
            for layer in self.hidden:
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        # One log-odds is the paper's softmax over two classes.
        self.head = nn.Linear(50, 1)
        if two_jets:
            self.head = nn.Sequential(nn.Linear(100, 50), nn.ReLU(), nn.Linear(50, 1))

    @classmethod
    def configure(cls, training: Examples, settings: TrainSettings) -> dict[str, Any]:
        paper = settings.preset == "paper"
        enough = min(int(np.quantile(training.data.counts(training.rows), 0.98)), 80)
        return {
            "constituents": settings.constituents or (80 if paper else enough),
            "charge": not paper if settings.charge is None else settings.charge,
            "paper": paper,
            "two_jets": settings.two_jets,
        }

    def encode(self, constituents: Tensor) -> Tensor:
        if self.paper:
            pt, eta, phi, mass, charge, _ = constituents[:, : self.n].unbind(-1)
            pt, mass = pt / PAPER_UNIT, mass / PAPER_UNIT
        else:
            c = centre(constituents)
            fields = (c.pt / c.jet_pt, c.delta_eta, c.delta_phi, c.mass / c.jet_pt, c.charge)
            pt, eta, phi, mass, charge = (field[:, : self.n] for field in fields)
        pz = pt * torch.sinh(eta)
        energy = (pt.square() + pz.square() + mass.square()).sqrt()
        momenta = torch.stack([energy, pt * torch.cos(phi), pt * torch.sin(phi), pz], -1)
        features = self.layers(momenta, mass.square(), (charge != 0).to(pt.dtype))
        if not self.paper:
            features = features.sign() * torch.log1p(features.abs() / features.new_tensor(_SCALES))
        return features.flatten(1)

    def logits(self, data: JetData, rows: Array) -> Tensor:
        if not self.two_jets:
            return self.head(self.dense(self.encoded(data, rows)))[:, 0]
        first, second = leading_pairs(data, rows)
        both = self.dense(self.encoded(data, np.maximum(np.concatenate([first, second]), 0)))
        logits = self.head(torch.cat(both.chunk(2), 1))[:, 0]
        paired = torch.from_numpy((first >= 0) & (second >= 0) & (data["rank"][rows] < 2))
        return torch.where(paired.to(logits.device), logits, torch.nan)

    def forward(self, constituents: Tensor) -> Tensor:
        """As `Network.forward`; with `two_jets`, the input is (events, 2, constituents, fields)."""
        jets = constituents.flatten(0, 1) if self.two_jets else constituents
        # Padded to N, since an exported graph cannot size its layers by the input.
        jets = nn.functional.pad(jets, (0, 0, 0, self.n))
        jets = jets.gather(1, jets[..., :1].argsort(dim=1, descending=True).expand_as(jets))
        states = self.dense(self.encode(jets))
        return torch.sigmoid(self.head(states.reshape(-1, 100) if self.two_jets else states))[:, 0]

    def penalty(self) -> Tensor | float:
        if not self.paper:
            return 0.0
        return PAPER_L2 * (
            self.hidden[0].weight.square().sum() + self.hidden[1].weight.square().sum()
        )

    def to_onnx(self) -> Any:
        if not self.two_jets:
            return super().to_onnx()
        example = np.random.default_rng(0).uniform(0.1, 1, (3, 2, 7, len(PADDED_FIELDS)))
        return traced(
            self, example.astype(np.float32), "constituents", {0: "events", 2: "particles"}
        )
