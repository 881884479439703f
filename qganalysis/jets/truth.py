"""Quark and gluon labels, from the partons of the generator's record."""

import math

import numpy as np

from qganalysis.jets.clustering import Jets
from qganalysis.jets.events import Events
from qganalysis.jets.particles import Array
from qganalysis.jit import kernel

QUARK, GLUON, UNMATCHED = 1, 0, -1
LABELS = {"quark": QUARK, "gluon": GLUON, "unmatched": UNMATCHED}


def label_of(pid: Array) -> Array:
    """The label of a PDG code. Top quarks decay, so they label nothing."""
    is_quark = (np.abs(pid) >= 1) & (np.abs(pid) <= 5)
    return np.select([is_quark, pid == 21], [QUARK, GLUON], UNMATCHED).astype(np.int8)


def truth_labels(events: Events, jets: Jets, rows: Array, radius: float) -> Array:
    """The labels of the jets `rows`, by the truth rule of `events`."""
    event = jets.event[rows]
    if events.labels is not None:
        return events.labels[event].astype(np.int8)
    partons = events.partons
    if partons is None:
        return np.full(len(rows), UNMATCHED, np.int8)
    hardest = events.truth_rule == "hardest parton in the cone"
    candidates = (partons.offsets, partons.pt, partons.eta, partons.phi)
    match = _match(event, jets.eta[rows], jets.phi[rows], *candidates, radius, hardest)
    return label_of(np.append(partons.pid, 0)[match])


@kernel
def _match(
    event: Array,
    jet_eta: Array,
    jet_phi: Array,
    offsets: Array,
    pt: Array,
    eta: Array,
    phi: Array,
    radius: float,
    hardest: bool,
) -> Array:
    match = np.empty(len(event), np.int64)
    for jet in range(len(event)):
        match[jet], best = -1, math.inf
        for i in range(offsets[event[jet]], offsets[event[jet] + 1]):
            dphi = (phi[i] - jet_phi[jet] + math.pi) % (2 * math.pi) - math.pi
            distance2 = (eta[i] - jet_eta[jet]) ** 2 + dphi**2
            cost = -pt[i] if hardest else distance2
            if distance2 < radius**2 and cost < best:
                match[jet], best = i, cost
    return match
