"""Multiplicities."""

import math

import numpy as np

from qganalysis.jets.observables.definition import JetBatch, integers, observable
from qganalysis.jets.particles import Array


def _count(jets: JetBatch, mask: Array) -> Array:
    return jets.sum(mask).astype(np.int32)


def _between(jets: JetBatch, low: float, high: float) -> Array:
    return _count(jets, (jets.constituents.pt > low) & (jets.constituents.pt <= high))


@observable(integers(200), r"Constituent multiplicity $n_\mathrm{PF}$", kind="counting")
def n_pf(jets: JetBatch) -> Array:
    """The number of constituents."""
    return jets.constituents.counts.astype(np.int32)


@observable(integers(120), "Charged multiplicity", kind="counting", needs=("charge",))
def n_charged(jets: JetBatch) -> Array:
    """The number of charged constituents."""
    return _count(jets, jets.constituents.charge != 0)


@observable(integers(120), "Photon multiplicity", kind="counting", needs=("pid",))
def n_photons(jets: JetBatch) -> Array:
    """The number of photons."""
    return _count(jets, jets.constituents.pid == 22)


@observable(integers(120), r"Constituents with $p_T \leq 1$ GeV", kind="counting")
def n_pt_0_1(jets: JetBatch) -> Array:
    """The number of constituents with pT ≤ 1 GeV."""
    return _between(jets, 0, 1)


@observable(integers(80), r"Constituents with $1 < p_T \leq 4$ GeV", kind="counting")
def n_pt_1_4(jets: JetBatch) -> Array:
    """The number of constituents with 1 < pT ≤ 4 GeV."""
    return _between(jets, 1, 4)


@observable(integers(50), r"Constituents with $4 < p_T \leq 10$ GeV", kind="counting")
def n_pt_4_10(jets: JetBatch) -> Array:
    """The number of constituents with 4 < pT ≤ 10 GeV."""
    return _between(jets, 4, 10)


@observable(integers(50), r"Constituents with $p_T > 10$ GeV", kind="counting")
def n_pt_10(jets: JetBatch) -> Array:
    """The number of constituents with pT > 10 GeV."""
    return _between(jets, 10, math.inf)
