"""Selections: each yields its named steps, as masks over all the jets."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from qganalysis.errors import InputError
from qganalysis.jets.clustering import Jets
from qganalysis.jets.particles import Array, delta_phi, value_at
from qganalysis.jets.settings import JetSettings

Steps = Iterator[tuple[str, Array]]
Columns = Mapping[str, Array]


def _inclusive(jets: Jets, event: Columns, settings: JetSettings) -> Steps:
    yield from ()


def _dijet(jets: Jets, event: Columns, settings: JetSettings) -> Steps:
    yield "two leading jets", jets.rank < 2


def _one_of_two(jets: Jets, event: Columns, settings: JetSettings, forward: bool) -> Steps:
    yield from _dijet(jets, event, settings)
    yield "event has a second jet", ~np.isnan(event["jet2_eta"])[jets.event]
    first_is_forward = (np.abs(event["jet1_eta"]) > np.abs(event["jet2_eta"]))[jets.event]
    is_forward = first_is_forward == (jets.rank == 0)
    yield f"the more {'forward' if forward else 'central'} of the two", is_forward == forward


def _recoil(jets: Jets, event: Columns, settings: JetSettings, boson: str, name: str) -> Steps:
    boson_phi = event[f"{boson}_phi"][jets.event]
    yield f"event has a {name}", ~np.isnan(boson_phi)
    opposite = np.flatnonzero(np.abs(delta_phi(jets.phi, boson_phi)) > np.pi / 2)
    leading = opposite[np.unique(jets.event[opposite], return_index=True)[1]]
    mask = np.zeros(len(jets.pt), bool)
    mask[leading] = True
    yield f"leading jet opposite the {name}", mask.copy()
    constituents = jets.constituents(leading)
    photon_pt = value_at(constituents.pt, constituents.hardest(constituents.pid == 22))
    mask[leading] = ~(photon_pt > settings.photon_fraction * jets.pt[leading])
    yield f"no photon above {settings.photon_fraction:g} of the jet pT", mask


def _monojet(jets: Jets, event: Columns, settings: JetSettings) -> Steps:
    if np.isnan(event["met"]).any():
        raise InputError(
            "the monojet selection needs missing ET, which this input lacks at this level. "
            "Name its branch with `input.met` in a card."
        )
    yield "leading jet", jets.rank == 0
    yield f"missing ET > {settings.met:g} GeV", event["met"][jets.event] > settings.met


def _resonance(jets: Jets, event: Columns, settings: JetSettings) -> Steps:
    """Eqs. 13 and 14 of arXiv:1812.09223."""
    yield from _dijet(jets, event, settings)
    first, second = jets.of_rank(0)[jets.event], jets.of_rank(1)[jets.event]
    pt1, pt2 = value_at(jets.pt, first), value_at(jets.pt, second)
    yield (
        f"pT1 > {settings.resonance_pt:g}, pT2 > 85 GeV",
        (pt1 > settings.resonance_pt) & (pt2 > 85),
    )
    yield "both |eta| < 2.8", np.maximum(np.abs(jets.eta[first]), np.abs(jets.eta[second])) < 2.8
    ystar = np.abs(jets.rapidity[first] - jets.rapidity[second]) / 2
    yield f"|y*| < {settings.resonance_ystar:g}", ystar < settings.resonance_ystar
    # The upper limit of 1.4 pT1 always holds, since the first jet is the harder.
    yield "mean pT > 0.6 pT1", (pt1 + pt2) / 2 > 0.6 * pt1


SELECTIONS: dict[str, Callable[[Jets, Columns, JetSettings], Steps]] = {
    "inclusive": _inclusive,
    "dijet": _dijet,
    "forward": partial(_one_of_two, forward=True),
    "central": partial(_one_of_two, forward=False),
    "photonjet": partial(_recoil, boson="photon", name="photon"),
    "zjet": partial(_recoil, boson="z", name="Z"),
    "monojet": _monojet,
    "resonance": _resonance,
}


def selection_steps(jets: Jets, event: Columns, settings: JetSettings) -> Steps:
    """The steps of the chosen selection, and then the pT and η window."""
    yield from SELECTIONS[settings.selection](jets, event, settings)
    low, high = settings.pt
    window = f"pT > {low:g} GeV" if np.isinf(high) else f"{low:g} < pT < {high:g} GeV"
    yield window, (jets.pt > low) & (jets.pt < high)
    yield f"|eta| < {settings.eta:g}", np.abs(jets.eta) < settings.eta
