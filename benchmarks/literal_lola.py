"""Eqs. 8 and 9 of arXiv:1812.09223 as they are printed: all M columns, and all M² pairs.

The tests check the package's layers against this, and the tagger benchmark times both.
"""

import math

import torch

from qganalysis.taggers.lola_layers import EPSILON, LorentzLayers


class LiteralLayers(LorentzLayers):
    """The same parameters, used the plain way."""

    def forward(self, momenta, mass2, charged):
        jets, n = charged.shape
        k = torch.nn.functional.pad(momenta, (0, 0, 0, self.n - n)).transpose(1, 2)
        chi = torch.nn.functional.pad(charged, (0, self.n - n))
        identity = torch.eye(self.n, dtype=k.dtype).expand(jets, -1, -1)
        blocks = [
            identity.sum(2, keepdim=True),
            identity,
            *[identity * chi[:, None]] * (self.blocks - 1),
        ]
        tilde = k @ torch.cat([*blocks, self.combinations.T.expand(jets, -1, -1)], 2)

        def minkowski(p):
            return p[:, 0] ** 2 - p[:, 1] ** 2 - p[:, 2] ** 2 - p[:, 3] ** 2

        energy, px, py, pz = tilde.unbind(1)
        real = energy != 0
        pt = torch.sqrt(px**2 + py**2 + EPSILON)
        eta, phi = torch.asinh(pz / pt), torch.atan2(py, px + ~real)
        et = energy * pt / torch.sqrt(pt**2 + pz**2)
        delta_phi = (phi[:, :, None] - phi[:, None] + math.pi) % (2 * math.pi) - math.pi
        delta_r = torch.sqrt((eta[:, :, None] - eta[:, None]) ** 2 + delta_phi**2 + EPSILON)
        d2 = minkowski(tilde[:, :, :, None] - tilde[:, :, None])
        other = ~torch.eye(self.columns, dtype=torch.bool)
        correlation = et[:, :, None] * et[:, None] * delta_r**0.2

        def minimum(values):
            return values.masked_fill(~(other & real[:, None]), math.inf).min(2).values * real

        features = [
            minkowski(tilde),
            pt * real,
            pt * delta_r[:, 0] * real,
            energy @ self.energy_weights.T,
        ]
        features += [(w * d2).sum(2) for w in self.sum_weights]
        features += [minimum(w * d2) for w in self.min_weights]
        features += [(correlation * other).sum(2), minimum(correlation)]
        return torch.stack(features, 2)
