"""PairNet: attention between constituents, steered by their separation alone.

A transformer spends most of its time on query–key products and on embedding every pair. Here
each constituent i instead chooses, per head, how its attention falls with distance:

    attention(i → j) = softmax over j of  key_j + a_i ln ΔR_ij + b_i ΔR_ij,

where key, a and b come from the constituents' states. Since key_j can hold ln pT_j, this spans
the usual pair features ln kT, ln z and ln m², for a few operations a pair.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from qganalysis.taggers.data import Examples
from qganalysis.taggers.kinematics import Centred, centre
from qganalysis.taggers.network import Network, Recipe
from qganalysis.taggers.settings import TrainSettings

_FEATURES = 18
_LIMIT = 8.0


class _Block(nn.Module):
    def __init__(self, width: int, heads: int):
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        # Per head: a, b, the key, and the values that it passes on.
        self.steering = nn.Linear(width, heads * (2 + width // heads))
        self.context = nn.Linear(width, 2 * width)
        self.hidden = nn.Linear(2 * width, 2 * width, bias=False)
        self.out = nn.Linear(2 * width, width)
        with torch.no_grad():
            # The heads start out at different ranges, from the nearest neighbour to the whole jet.
            self.steering.bias.view(heads, -1)[:, 0] = torch.linspace(-3, 0, heads)

    def forward(
        self, state: Tensor, log_r: Tensor, r: Tensor, real: Tensor, pool: Tensor
    ) -> Tensor:
        x = self.norm(state)
        # The limit keeps every exponential finite, so the softmax needs no shift, and its key and
        # its normalisation can be applied per constituent rather than per pair.
        steering = (
            self.steering(x).clamp(-_LIMIT, _LIMIT).unflatten(2, (self.heads, -1)).transpose(1, 2)
        )
        a, b, key = (steering[..., k : k + 1].contiguous() for k in range(3))
        nearness = (a * log_r).addcmul_(b, r).exp_()
        weight = key.exp() * real
        sums = nearness @ torch.cat([weight, weight * steering[..., 3:]], -1)
        # The normalisation is itself worth knowing: it is the density around the constituent.
        density = sums[..., :1].contiguous()
        messages = torch.cat([0.2 * density.log(), sums[..., 1:] / density], -1)
        hidden = self.hidden(torch.cat([x, messages.transpose(1, 2).flatten(2)], -1))
        return state + self.out((hidden + self.context(pool @ x)).relu_())


class PairNet(Network):
    recipe = Recipe(3e-3, 512, jets_seen=4.8e6, most_epochs=36, weight_decay=0.3, muon_factor=5)

    def __init__(self, kinematics: bool, width: int = 32, heads: int = 4, blocks: int = 2):
        super().__init__()
        self.config = {"kinematics": kinematics, "width": width, "heads": heads, "blocks": blocks}
        self.embed = nn.Sequential(
            nn.Linear(_FEATURES, 2 * width), nn.ReLU(inplace=True), nn.Linear(2 * width, width)
        )
        self.blocks = nn.ModuleList(_Block(width, heads) for _ in range(blocks))
        self.head = nn.Sequential(
            nn.Linear(2 * width, 4 * width),
            nn.SiLU(),
            nn.Linear(4 * width, 2 * width),
            nn.SiLU(),
            nn.Linear(2 * width, 1),
        )

    @classmethod
    def configure(cls, training: Examples, settings: TrainSettings) -> dict[str, Any]:
        return {"kinematics": settings.kinematics}

    def encode(self, constituents: Tensor) -> Tensor:
        c = centre(constituents)
        z = c.pt / c.jet_pt
        across_eta = c.delta_eta[:, :, None] - c.delta_eta[:, None]
        across_phi = c.delta_phi[:, :, None] - c.delta_phi[:, None]
        # A constituent counts itself as a distant one, so that it does not drown its neighbours.
        index = torch.arange(z.shape[1], device=z.device)
        floor = 1e-5 + 0.25 * (index[:, None] == index)
        r2 = floor.addcmul(across_eta, across_eta).addcmul_(across_phi, across_phi)
        r = (5 * r2.sqrt()).clamp(max=4)[:, None]
        log_r = r.log()
        count = c.real.sum(1, keepdim=True)
        pool = (c.real / count.clamp(min=1).sqrt() / 5)[:, None]
        state = self.embed(self._features(c, z, count))
        for block in self.blocks:
            state = block(state, log_r, r, c.real[:, None, :, None], pool)
        return (torch.stack([c.real / 16, z], 1) @ state).flatten(1)

    def _features(self, c: Centred, z: Tensor, count: Tensor) -> Tensor:
        r = (c.delta_eta.square() + c.delta_phi.square() + 1e-5).sqrt()
        to_hardest = (c.delta_eta - c.delta_eta[:, :1]).square() + (
            c.delta_phi - c.delta_phi[:, :1]
        ).square()
        # Mirror images of a jet are equally likely, so η is counted towards the nearer beam, and
        # φ has no sign.
        outwards = c.delta_eta * (2 * (c.jet_eta >= 0) - 1)
        kind, charged = c.pid.abs(), (c.charge != 0).to(z.dtype)
        seen = float(self.config["kinematics"])
        per_jet = [
            count.clamp(min=1).log() - 3,
            seen * (c.jet_pt.log() - math.log(200)),
            seen * (c.jet_eta.abs() - 1),
        ]
        features = [
            (z.clamp(min=1e-6).log() + 3.5) / 1.3,
            5 * z,
            r.log() + 2.3,
            8 * r - 1,
            0.5 * (to_hardest + 1e-5).log() + 2.5,
            8 * outwards,
            8 * outwards.abs(),
            (1 - charged) * (kind != 22),
            8 * c.delta_phi.abs(),
            c.charge.sign(),
            charged,
            (kind == 22).to(z.dtype),
            (kind == 11).to(z.dtype),
            (kind == 13).to(z.dtype),
            4 * z * c.charge.sign(),
            *(value.expand_as(z) for value in per_jet),
        ]
        return torch.stack(features).flatten(1).T.unflatten(0, z.shape)
