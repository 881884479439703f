"""JEWEL's constituent subtraction of the scattering centres (arXiv:2207.14814)."""

import math

import numpy as np

from qganalysis.jets.particles import Array, Particles
from qganalysis.jit import kernel


def subtract_centres(particles: Particles, centres: Particles, limit: float) -> Particles:
    """Remove the thermal momenta `centres` from `particles`, event by event.

    Particle–centre pairs are taken in order of rising distance in (y, φ), up to `limit`. In each
    pair both lose the smaller pT, and likewise the smaller m_δ = √(m² + pT²) − pT. Whatever has
    pT left is kept, centres included.
    """
    both = Particles.merge([particles, centres])
    pt = both.pt.copy()
    transverse_mass = np.hypot(both.mass, pt)
    rapidity = np.arcsinh(both.momenta[2] / transverse_mass)
    m_delta = transverse_mass - pt
    for start, stop, n in zip(both.offsets[:-1], both.offsets[1:], particles.counts, strict=True):
        event = slice(start, stop)
        y, phi = rapidity[event], both.phi[event]
        # The nearest pairs use most centres up, so the far ones, which are many, are sought later.
        for inner, outer in ((0, 0.4 * limit), (0.4 * limit, limit)):
            live = np.flatnonzero((pt[event] > 0) | (m_delta[event] > 0))
            sources, sinks = live[live < n], live[live >= n]
            state = (pt[event] > 0) + 2 * (m_delta[event] > 0)
            pairs, distance2 = _near_pairs(
                y, phi, state, sources, sinks[np.argsort(y[sinks])], inner, outer
            )
            _subtract(pt[event], m_delta[event], pairs, np.argsort(distance2))

    left = pt > 0
    columns = {name: values[left] for name, values in both.columns.items()}
    pt, m_delta = pt[left], m_delta[left]
    columns |= {
        "pt": pt,
        "eta": np.arcsinh((pt + m_delta) * np.sinh(rapidity[left]) / pt),
        "mass": np.sqrt(m_delta * (m_delta + 2 * pt)),
    }
    return Particles.from_columns(np.searchsorted(np.flatnonzero(left), both.offsets), columns)


@kernel
def _near_pairs(
    y: Array, phi: Array, state: Array, particles: Array, centres: Array, inner: float, outer: float
) -> tuple[Array, Array]:
    """Pairs in that range of distance, each as ``particle * len(y) + centre``.

    `centres` rise in rapidity. The bits of `state` say who has pT, and who has m_δ, left to give.
    """
    centre_y, centre_phi, centre_state = y[centres], phi[centres], state[centres]
    first = np.searchsorted(centre_y, y[particles] - outer)
    last = np.searchsorted(centre_y, y[particles] + outer)
    most = (last - first).sum() + 1
    pairs, distance2, count = np.empty(most, np.int64), np.empty(most), 0
    for at, i in enumerate(particles):
        for k in range(first[at], last[at]):
            dphi = abs(phi[i] - centre_phi[k])
            gap = (y[i] - centre_y[k]) ** 2 + min(dphi, 2 * math.pi - dphi) ** 2
            distance2[count], pairs[count] = gap, i * len(y) + centres[k]
            count += (inner**2 <= gap) & (gap < outer**2) & (state[i] & centre_state[k] != 0)
    return pairs[:count], distance2[:count]


@kernel
def _subtract(pt: Array, m_delta: Array, pairs: Array, order: Array) -> None:
    for k in order:
        particle, centre = divmod(pairs[k], len(pt))
        for quantity in (pt, m_delta):
            smaller = min(quantity[particle], quantity[centre])
            quantity[particle] -= smaller
            quantity[centre] -= smaller
