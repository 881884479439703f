"""The combination and Lorentz layers: Eqs. 8 and 9 of arXiv:1812.09223.

The combination layer has M columns: the jet, its N constituents, with `charge` those N again
where they are charged, and then the trainable combinations. Each gets ten features.
"""

import torch
from torch import Tensor, nn

from qganalysis.taggers.kinematics import wrapped

FEATURES = 10
#: Added under every root, whose gradient is infinite at zero.
EPSILON = 1e-12
_LEFT_OUT = 1e30


class LorentzLayers(nn.Module):
    def __init__(self, constituents: int, trainable: int, charge: bool):
        super().__init__()
        self.n, self.blocks, self.trainable = constituents, 1 + charge, trainable
        self.columns = 1 + self.blocks * constituents + trainable
        self.combinations = nn.Parameter(torch.rand(trainable, constituents))
        self.energy_weights = nn.Parameter(torch.randn(self.columns, self.columns) / 3)
        self.sum_weights = nn.Parameter(torch.randn(2, self.columns, self.columns) / 3)
        self.min_weights = nn.Parameter(torch.randn(2, self.columns, self.columns) / 3)

    def forward(self, momenta: Tensor, mass2: Tensor, charged: Tensor) -> Tensor:
        """(jets, M, 10) from `momenta` (jets, n, [E, px, py, pz]), where n is at most N.

        The N − n absent constituents are padding, and cost no work on pairs. `mass2` and
        `charged` are (jets, n); E² − p² would lose the constituents' masses to rounding.
        """
        n, device = momenta.shape[1], momenta.device
        mixed = torch.cat([momenta.sum(1, keepdim=True), self.combinations[:, :n] @ momenta], 1)
        mixed_mass2 = mixed[..., 0].square() - mixed[..., 1:].square().sum(-1)
        copies = [torch.ones_like(charged), charged][: self.blocks]
        k = torch.cat([mixed[:, :1], *(momenta * c[..., None] for c in copies), mixed[:, 1:]], 1)
        m2 = torch.cat([mixed_mass2[:, :1], *(mass2 * c for c in copies), mixed_mass2[:, 1:]], 1)
        used = torch.cat(
            [torch.arange(1 + n, device=device)]
            + [1 + self.n + torch.arange(n, device=device)] * (self.blocks - 1)
            + [torch.arange(self.columns - self.trainable, self.columns, device=device)]
        )

        energy, px, py, pz = k.unbind(-1)
        real = (energy != 0).to(k.dtype)
        pt = (px.square() + py.square() + EPSILON).sqrt()
        eta, phi = torch.asinh(pz / pt), torch.atan2(py, px + (1 - real))
        et = energy * pt / (pt.square() + pz.square()).sqrt()
        r2 = (
            (eta[:, :, None] - eta[:, None]).square()
            + wrapped(phi[:, :, None] - phi[:, None]).square()
            + EPSILON
        )
        others = 1 - torch.eye(used.shape[0], device=device, dtype=k.dtype)
        correlation = torch.exp(0.1 * r2.log()) * others * (et[:, :, None] * et[:, None])
        lowered = k * k.new_tensor([1, -1, -1, -1])
        d2 = torch.baddbmm(m2[:, :, None] + m2[:, None], k, lowered.transpose(1, 2), alpha=-2)
        left_out = _LEFT_OUT * (1 - others * real[:, None])
        weights = self.min_weights[:, used][:, :, used]
        minima = [torch.addcmul(left_out, w, d2).min(-1).values for w in weights]
        local = [
            m2,
            pt,
            pt * r2[:, 0].sqrt(),
            *minima,
            correlation.sum(-1),
            (correlation + left_out).min(-1).values,
        ]

        def spread(values: Tensor) -> Tensor:
            """From the columns in use to all M."""
            return values.new_zeros(values.shape[0], self.columns, values.shape[2]).index_copy(
                1, used, values
            )

        local_features = spread(torch.stack(local, -1) * real[..., None])
        # Σₘ wⱼₘ (kⱼ − kₘ)² = mⱼ² Σₘ wⱼₘ + Σₘ wⱼₘ mₘ² − 2 kⱼ · Σₘ wⱼₘ kₘ: products of matrices.
        summed = (
            torch.cat([k, m2[..., None]], -1).transpose(1, 2)
            @ self.sum_weights[:, :, used].flatten(0, 1).T
        )
        summed = summed.unflatten(2, (2, self.columns))
        factors = spread(torch.cat([-2 * lowered, m2[..., None]], -1)).transpose(1, 2)[:, :, None]
        distances = (
            (factors[:, :4] * summed[:, :4]).sum(1)
            + summed[:, 4]
            + factors[:, 4] * self.sum_weights.sum(-1)
        )
        energies = energy @ self.energy_weights[:, used].T
        return torch.cat(
            [
                local_features[..., :3],
                energies[..., None],
                distances.transpose(1, 2),
                local_features[..., 3:],
            ],
            -1,
        )
