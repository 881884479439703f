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
    most = int(constituents.counts.max(initial=0))
    return _soft_drop(
        constituents.offsets, most, momenta, settings.z_cut, settings.beta, settings.radius
    )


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
def _distance2(y_a: float, phi_a: float, y_b: float, phi_b: float) -> float:
    dphi = abs(phi_a - phi_b)
    return (y_a - y_b) ** 2 + min(dphi, 2 * math.pi - dphi) ** 2


@kernel
def _cambridge_aachen(p: Array, tree: Array, live: Array, links: Array, n: int) -> None:
    """Merge the `n` first rows of `p`, (px, py, pz, E, y, φ), into one tree.

    Row ``n + k`` becomes the k-th merger, and the same row of `tree` its two parents. The nodes
    not yet merged are packed at the start of `live` (y, φ, distance² to the nearest) and `links`
    (node, nearest one's slot). Remembering nearest neighbours makes the whole O(n²).
    """
    count = 0
    for node in range(2 * n - 1):
        slot, other = count, -1
        if node >= n:
            slot = 0
            for k in range(1, count):
                slot = k if live[2, k] < live[2, slot] else slot
            slot, other = min(slot, links[1, slot]), max(slot, links[1, slot])
            tree[node, 0], tree[node, 1] = links[0, slot], links[0, other]
            for mu in range(4):
                p[node, mu] = p[tree[node, 0], mu] + p[tree[node, 1], mu]
            count -= 1
            live[0, other], live[1, other], live[2, other] = (
                live[0, count],
                live[1, count],
                live[2, count],
            )
            links[0, other], links[1, other] = links[0, count], links[1, count]
        else:
            count += 1
        y = p[node, 4] = 0.5 * math.log((p[node, 3] + p[node, 2]) / (p[node, 3] - p[node, 2]))
        phi = p[node, 5] = math.atan2(p[node, 1], p[node, 0])
        live[0, slot], live[1, slot], links[0, slot] = y, phi, node
        own_gap, own_nearest = math.inf, 0
        for k in range(count):
            if k == slot:
                continue
            gap, nearest = live[2, k], links[1, k]
            if other >= 0 and (nearest == slot) | (nearest == other):
                gap = math.inf
                for m in range(count):
                    distance = _distance2(live[0, k], live[1, k], live[0, m], live[1, m])
                    closer = (distance < gap) & (m != k)
                    gap, nearest = distance if closer else gap, m if closer else nearest
            elif nearest == count:
                nearest = other
            distance = _distance2(live[0, k], live[1, k], y, phi)
            live[2, k], links[1, k] = min(distance, gap), slot if distance < gap else nearest
            own_gap, own_nearest = min(distance, own_gap), k if distance < own_gap else own_nearest
        live[2, slot], links[1, slot] = own_gap, own_nearest


@kernel
def _soft_drop(
    offsets: Array, most: int, momenta: Array, z_cut: float, beta: float, radius: float
) -> Array:
    """Rows: z_g, R_g, the groomed mass and the soft-drop multiplicity."""
    result = np.empty((4, len(offsets) - 1))
    p, tree = np.empty((2 * most, 6)), np.empty((2 * most, 2), np.int64)
    live, links = np.empty((3, most)), np.empty((2, most), np.int64)
    for jet in range(len(offsets) - 1):
        n = offsets[jet + 1] - offsets[jet]
        for i in range(n):
            for mu in range(4):
                p[i, mu] = momenta[offsets[jet] + i, mu]
        _cambridge_aachen(p, tree, live, links, n)
        result[0, jet] = result[1, jet] = result[2, jet] = math.nan
        result[3, jet] = 0
        node = 2 * n - 2
        while node >= n:
            a, b = tree[node, 0], tree[node, 1]
            pt_a, pt_b = (
                math.sqrt(p[a, 0] ** 2 + p[a, 1] ** 2),
                math.sqrt(p[b, 0] ** 2 + p[b, 1] ** 2),
            )
            z = min(pt_a, pt_b) / (pt_a + pt_b)
            angle = math.sqrt(_distance2(p[a, 4], p[a, 5], p[b, 4], p[b, 5]))
            if math.isnan(result[0, jet]) and z > z_cut * (angle / radius) ** beta:
                mass2 = p[node, 3] ** 2 - p[node, 0] ** 2 - p[node, 1] ** 2 - p[node, 2] ** 2
                result[0, jet], result[1, jet] = z, angle
                result[2, jet] = math.sqrt(max(mass2, 0.0))
            result[3, jet] += z * angle / radius > MULTIPLICITY_CUT
            node = a if pt_a >= pt_b else b
    return result
