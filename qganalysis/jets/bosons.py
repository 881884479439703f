"""The photon or Z boson that a jet recoils against."""

from collections.abc import Mapping

import numpy as np

from qganalysis.jets.particles import (
    Array,
    Particles,
    cylindrical,
    delta_phi,
    gather_lists,
    invariant_mass,
    value_at,
)

Z_MASS = 91.1876
Z_WINDOW = 20.0
LEPTON_PT = 10.0
ISOLATION_CONE = 0.4


def leading_photon(particles: Particles) -> dict[str, Array]:
    """Event columns for the hardest photon, missing where an event has none.

    Its isolation is the pT of all else within `ISOLATION_CONE`, over its own.
    """
    index = particles.hardest(particles.pid == 22)
    pt, eta, phi = (
        value_at(values, index) for values in (particles.pt, particles.eta, particles.phi)
    )
    near = np.flatnonzero(np.abs(particles.eta - np.repeat(eta, particles.counts)) < ISOLATION_CONE)
    event = particles.owner[near]
    distance2 = (particles.eta[near] - eta[event]) ** 2 + delta_phi(
        particles.phi[near], phi[event]
    ) ** 2
    cone = np.bincount(event, particles.pt[near] * (distance2 < ISOLATION_CONE**2), len(particles))
    return {
        "photon_pt": pt,
        "photon_eta": eta,
        "photon_phi": phi,
        "photon_isolation": cone / pt - 1,
    }


PROMPT_PHOTON_COLUMNS = ("pt", "photon_pt", "photon_isolation")


def lacks_prompt_photon(columns: Mapping[str, Array]) -> Array:
    """Which photon+jet rows have as their photon a stray one, or a fragment of another jet.

    That happens where the prompt photon split into a pair or was not seen. The selected jet is then
    often the pair itself: two tracks, which a topic fit would take for the purest quark jets.
    """
    balance = columns["photon_pt"] / columns["pt"]
    return (balance < 0.4) | ((balance < 0.8) & (columns["photon_isolation"] > 0.2))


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
