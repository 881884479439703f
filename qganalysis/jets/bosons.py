"""The photon or Z boson that a jet recoils against."""

import numpy as np

from qganalysis.jets.particles import (
    Array,
    Particles,
    cylindrical,
    gather_lists,
    invariant_mass,
    value_at,
)

Z_MASS = 91.1876
Z_WINDOW = 20.0
LEPTON_PT = 10.0


def leading_photon(particles: Particles) -> dict[str, Array]:
    """Event columns for the hardest photon, missing where an event has none."""
    index = particles.hardest(particles.pid == 22)
    return {
        f"photon_{name}": value_at(getattr(particles, name), index) for name in ("pt", "eta", "phi")
    }


def z_boson(particles: Particles) -> tuple[dict[str, Array], Particles]:
    """Event columns for the Z → ℓℓ candidate, and the particles without its two leptons.

    The candidate is the e⁺e⁻ or μ⁺μ⁻ pair, of leptons above `LEPTON_PT`, whose mass is nearest
    to the Z's and within `Z_WINDOW` of it.
    """
    index = np.flatnonzero(np.isin(np.abs(particles.pid), (11, 13)) & (particles.pt > LEPTON_PT))
    leptons = particles.take(np.searchsorted(index, particles.offsets), index)
    offsets, second = gather_lists(leptons.offsets, leptons.owner)
    first = np.repeat(np.arange(len(index)), np.diff(offsets))
    px, py, pz, energy = (p[first] + p[second] for p in leptons.momenta)
    mass = invariant_mass(px, py, pz, energy)
    same_flavour = np.abs(leptons.pid[first]) == np.abs(leptons.pid[second])
    opposite = (leptons.charge[first] > 0) & (leptons.charge[second] < 0)
    pairs = np.flatnonzero(same_flavour & opposite & (np.abs(mass - Z_MASS) < Z_WINDOW))
    pairs = pairs[np.argsort(np.abs(mass[pairs] - Z_MASS), kind="stable")]
    events, nearest = np.unique(leptons.owner[first[pairs]], return_index=True)
    best = np.full(len(particles), -1)
    best[events] = pairs[nearest]

    keep = np.ones(len(particles.pt), bool)
    keep[index[first[best[events]]]] = keep[index[second[best[events]]]] = False
    values = zip(("pt", "eta", "phi", "mass"), (*cylindrical(px, py, pz), mass), strict=True)
    return {f"z_{name}": value_at(v, best) for name, v in values}, particles.where(keep)
