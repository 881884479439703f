"""Padded constituents in the frame of their jet, in torch so that ONNX gets it too."""

import math
from typing import NamedTuple

import torch
from torch import Tensor


class Centred(NamedTuple):
    """Each is (jets, constituents), or (jets, 1) for the jet's own; padding is zero throughout."""

    real: Tensor
    pt: Tensor
    delta_eta: Tensor
    delta_phi: Tensor
    mass: Tensor
    charge: Tensor
    pid: Tensor
    jet_pt: Tensor
    jet_eta: Tensor


def wrapped(angle: Tensor) -> Tensor:
    return angle - 2 * math.pi * torch.round(angle / (2 * math.pi))


def centre(constituents: Tensor) -> Centred:
    """Angles from the pT-weighted centroid, and Σ pT as the jet's pT."""
    pt, eta, phi, mass, charge, pid = constituents.permute(2, 0, 1).contiguous().unbind(0)
    real = (pt > 0).to(pt.dtype)
    total = pt.sum(1, keepdim=True).clamp(min=1e-9)
    z = pt / total
    # Differences from the hardest constituent first: they are small, and keep their precision.
    from_eta, from_phi = eta - eta[:, :1], wrapped(phi - phi[:, :1])
    mean_eta, mean_phi = ((z * angle).sum(1, keepdim=True) for angle in (from_eta, from_phi))
    delta_eta, delta_phi = (from_eta - mean_eta) * real, (from_phi - mean_phi) * real
    return Centred(real, pt, delta_eta, delta_phi, mass, charge, pid, total, eta[:, :1] + mean_eta)
