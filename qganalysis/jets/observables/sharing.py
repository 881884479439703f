"""How a jet's momentum is shared among its constituents."""

import numpy as np

from qganalysis.jets.observables.definition import JetBatch, fractions, integers, observable
from qganalysis.jets.particles import Array
from qganalysis.jit import kernel


@observable(fractions(50), "$p_T D$")
def ptd(jets: JetBatch) -> Array:
    """√Σ z²."""
    return np.sqrt(jets.sum(jets.z**2))


@observable(fractions(50), r"$x_\mathrm{max}$")
def xmax(jets: JetBatch) -> Array:
    """The largest z."""
    return jets.z[jets.constituents.offsets[:-1]]


@observable(integers(150), "$N_{95}$", kind="counting")
def n95(jets: JetBatch) -> Array:
    """The fewest constituents with Σ z ≥ 0.95."""
    return _fewest_holding(jets.constituents.offsets, jets.z, 0.95)


@observable(fractions(50), "Charged momentum fraction", needs=("charge",))
def charged_fraction(jets: JetBatch) -> Array:
    """Σ z over the charged constituents."""
    return jets.sum(jets.z * (jets.constituents.charge != 0))


@observable(fractions(50), "Hardest photon's share of jet $p_T$", needs=("pid",))
def photon_share(jets: JetBatch) -> Array:
    """The pT of the hardest photon over the jet's; 0 for a jet with no photon."""
    constituents = jets.constituents
    return np.append(constituents.pt, 0)[constituents.hardest(constituents.pid == 22)] / jets["pt"]


@kernel
def _fewest_holding(offsets: Array, z: Array, share: float) -> Array:
    counts = np.zeros(len(offsets) - 1, np.int32)
    for jet in range(len(counts)):
        held = 0.0
        for i in range(offsets[jet], offsets[jet + 1]):
            held += z[i]
            counts[jet] += 1
            if held >= share:
                break
    return counts
