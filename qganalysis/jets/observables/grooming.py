"""Soft drop (arXiv:1402.2657) on a Cambridge/Aachen reclustering of each jet."""

import math

import numpy as np
from hist.axis import Regular

from qganalysis.jets.observables.definition import JetBatch, integers, observable
from qganalysis.jets.particles import Array
from qganalysis.jit import kernel

#: The soft-drop multiplicity counts splits with z ΔR / R above this (β = −1).
MULTIPLICITY_CUT = 0.007


def _groom(jets: JetBatch) -> Array:
    settings, constituents = jets.settings, jets.constituents
    momenta = np.stack(constituents.momenta, axis=1)
    return _soft_drop(constituents.offsets, momenta, settings.z_cut, settings.beta, settings.radius)


@observable(Regular(20, 0, 0.5), "$z_g$")
def zg(jets: JetBatch) -> Array:
    """The softer branch's share of pT at the first split that passes soft drop; else missing."""
    return jets.shared(_groom)[0]


@observable(Regular(50, 0, 1), "$R_g$", kind="colour")
def rg(jets: JetBatch) -> Array:
    """The distance in (y, φ) between the branches of that split; else missing."""
    return jets.shared(_groom)[1]


@observable(Regular(100, 0, 200), "Groomed mass [GeV]", kind="colour")
def groomed_mass(jets: JetBatch) -> Array:
    """The mass of those two branches together; else missing."""
    return jets.shared(_groom)[2]


@observable(integers(25), r"Soft-drop multiplicity $n_\mathrm{SD}$", kind="counting")
def n_sd(jets: JetBatch) -> Array:
    """The number of splits along the harder branch with z ΔR / R > 0.007."""
    return jets.shared(_groom)[3].astype(np.int32)


@kernel
def _distance2(y: Array, phi: Array, a: int, b: int) -> float:
    dphi = abs(phi[a] - phi[b])
    return (y[a] - y[b]) ** 2 + min(dphi, 2 * math.pi - dphi) ** 2


@kernel
def _cambridge_aachen(p: Array, y: Array, phi: Array, parents: Array, n: int) -> None:
    """Merge the `n` first rows of `p` into one tree; node ``n + k`` is the k-th merger.

    Each live node remembers its nearest neighbour, which makes the whole O(n²).
    """
    live, nearest, gap = np.empty(n, np.int64), np.empty(2 * n, np.int64), np.empty(2 * n)
    count = 0
    for node in range(2 * n - 1):
        a = b = -2
        if node >= n:
            a = live[0]
            for k in range(1, count):
                if gap[live[k]] < gap[a]:
                    a = live[k]
            b = nearest[a]
            parents[node, 0], parents[node, 1] = a, b
            for mu in range(4):
                p[node, mu] = p[a, mu] + p[b, mu]
            kept = 0
            for k in range(count):
                if live[k] != a and live[k] != b:
                    live[kept] = live[k]
                    kept += 1
            count = kept
        y[node] = 0.5 * math.log((p[node, 3] + p[node, 2]) / (p[node, 3] - p[node, 2]))
        phi[node] = math.atan2(p[node, 1], p[node, 0])
        gap[node], nearest[node] = math.inf, live[0] if count else node
        for k in range(count):
            other = live[k]
            if nearest[other] == a or nearest[other] == b:
                gap[other], nearest[other] = math.inf, node
                for m in range(count):
                    distance = _distance2(y, phi, other, live[m])
                    if m != k and distance < gap[other]:
                        gap[other], nearest[other] = distance, live[m]
            distance = _distance2(y, phi, other, node)
            if distance < gap[other]:
                gap[other], nearest[other] = distance, node
            if distance < gap[node]:
                gap[node], nearest[node] = distance, other
        live[count] = node
        count += 1


@kernel
def _soft_drop(offsets: Array, momenta: Array, z_cut: float, beta: float, radius: float) -> Array:
    """Rows: z_g, R_g, the groomed mass and the soft-drop multiplicity."""
    result = np.empty((4, len(offsets) - 1))
    for jet in range(len(offsets) - 1):
        n = offsets[jet + 1] - offsets[jet]
        p, y, phi = np.empty((2 * n, 4)), np.empty(2 * n), np.empty(2 * n)
        parents = np.empty((2 * n, 2), np.int64)
        for i in range(n):
            for mu in range(4):
                p[i, mu] = momenta[offsets[jet] + i, mu]
        _cambridge_aachen(p, y, phi, parents, n)
        result[0, jet] = result[1, jet] = result[2, jet] = math.nan
        result[3, jet] = 0
        node = 2 * n - 2
        while node >= n:
            a, b = parents[node, 0], parents[node, 1]
            pt_a, pt_b = math.hypot(p[a, 0], p[a, 1]), math.hypot(p[b, 0], p[b, 1])
            z, angle = min(pt_a, pt_b) / (pt_a + pt_b), math.sqrt(_distance2(y, phi, a, b))
            if math.isnan(result[0, jet]) and z > z_cut * (angle / radius) ** beta:
                mass2 = p[node, 3] ** 2 - p[node, 0] ** 2 - p[node, 1] ** 2 - p[node, 2] ** 2
                result[0, jet], result[1, jet] = z, angle
                result[2, jet] = math.sqrt(max(mass2, 0.0))
            result[3, jet] += z * angle / radius > MULTIPLICITY_CUT
            node = a if pt_a >= pt_b else b
    return result
