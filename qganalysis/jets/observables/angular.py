"""Angularities and two-point energy correlators (Eq. 2 of arXiv:1812.09223)."""

import math

import numpy as np
from hist.axis import Regular

from qganalysis.jets.observables.definition import JetBatch, observable
from qganalysis.jets.particles import Array
from qganalysis.jit import kernel


@observable(Regular(80, 0, 0.4), r"Width $w_\mathrm{PF}$", kind="colour")
def width(jets: JetBatch) -> Array:
    """Σ z ΔR(i, jet)."""
    return jets.sum(jets.z * jets.delta_r)


@observable(Regular(50, 0, 1), r"Les Houches angularity $\lambda_{0.5}^1$", kind="colour")
def lha(jets: JetBatch) -> Array:
    """Σ z (ΔR / R)^0.5."""
    return jets.sum(jets.z * np.sqrt(jets.delta_r / jets.settings.radius))


@observable(Regular(100, 0, 1), r"Thrust $\lambda_2^1$", kind="colour")
def thrust(jets: JetBatch) -> Array:
    """Σ z (ΔR / R)²."""
    return jets.sum(jets.z * (jets.delta_r / jets.settings.radius) ** 2)


@observable(Regular(50, 0, 1), "$C_{0.2}$", kind="colour")
def c02(jets: JetBatch) -> Array:
    """Σ zᵢ zⱼ ΔR(i, j)^0.2 over ordered pairs."""
    return _correlator(jets.constituents.offsets, jets.z, jets.delta_eta, jets.delta_phi, 0.2)


@observable(Regular(80, 0, 40), r"$C_{0.2} / (p_T D)^2$")
def c02_printed(jets: JetBatch) -> Array:
    """`c02` divided by Σ z², as Eq. 2 of arXiv:1812.09223 prints it. It is not collinear-safe."""
    return jets["c02"] / jets["ptd"] ** 2


@kernel
def _correlator(offsets: Array, z: Array, eta: Array, phi: Array, power: float) -> Array:
    total = np.zeros(len(offsets) - 1)
    for jet in range(len(total)):
        for i in range(offsets[jet], offsets[jet + 1]):
            for j in range(offsets[jet], i):
                dphi = abs(phi[i] - phi[j])
                distance2 = (eta[i] - eta[j]) ** 2 + min(dphi, 2 * math.pi - dphi) ** 2
                total[jet] += 2 * z[i] * z[j] * distance2 ** (power / 2)
    return total
