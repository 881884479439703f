"""Observables that are a vector per jet (Eqs. 4.2, 4.4 and 4.5 of arXiv:2211.15785)."""

from typing import Any

import numpy as np
from hist.axis import Regular

from qganalysis.jets.observables.definition import JetBatch, observable
from qganalysis.jets.particles import Array

_RINGS = Regular(8, 0, 0.4)
_XI = Regular(16, 0, 8)


def _density(jets: JetBatch, axis: Any, x: Array, weights: Array) -> Array:
    """Per jet, the weights of its tracks in each bin of `x`, over the bin width."""
    bins = len(axis)
    if jets.settings.tracks == "charged":
        if "charge" not in jets.known:
            return np.full((len(jets), bins), np.nan, np.float32)
        weights = weights * (jets.constituents.charge != 0)
    cell = jets.constituents.owner * (bins + 2) + axis.index(x) + 1
    sums = np.bincount(cell, weights, len(jets) * (bins + 2)).reshape(-1, bins + 2)
    return (sums[:, 1:-1] / axis.widths).astype(np.float32)


@observable(_RINGS, r"$r$|Jet shape $\rho(r)$", vector=True)
def shape(jets: JetBatch) -> Array:
    """ρ(r): the tracks' pT in each ring around the axis, over the jet pT and the ring's width."""
    return _density(jets, _RINGS, jets.delta_r, jets.constituents.pt / jets.spread(jets["pt"]))


@observable(_XI, r"$\xi = \ln(1/z)$|Fragmentation $D(\xi)$", vector=True)
def fragmentation(jets: JetBatch) -> Array:
    """D(ξ): tracks per unit of ξ = −ln(pT cos ΔR / jet pT)."""
    z = jets.constituents.pt * np.cos(jets.delta_r) / jets.spread(jets["pt"])
    # A lone constituent has z = 1 up to rounding, which belongs in the first bin.
    return _density(jets, _XI, -np.log(np.clip(z, 1e-300, 1)), np.ones(len(z)))
