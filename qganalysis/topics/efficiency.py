"""A tagger's quark and gluon efficiencies from two unlabelled mixtures (as in arXiv:2512.03949).

A cut's pass rate in each sample is ε = f ε_q + (1 − f) ε_g. Solving the two for ε_q and ε_g is
demixing the tagger's distribution, and then summing it above the cut.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qganalysis.jets.particles import Array
from qganalysis.topics.demixing import Mixtures
from qganalysis.topics.kappas import Interval, Kappas

FLAVOURS = ("quark", "gluon")


@dataclass(frozen=True)
class Efficiencies:
    """Draws of the share of quarks and of gluons at or above each threshold: (draws, 2,
    thresholds).
    """

    thresholds: Array
    draws: Array
    #: The same if the samples' ratio goes on falling beyond the data.
    plateau: Array
    #: By truth labels, (2, thresholds), where there are any.
    labelled: Array | None = None

    @property
    def central(self) -> Array:
        return np.median(self.draws, axis=0)

    @property
    def auc(self) -> Interval:
        """A lower κ makes the topics more alike, so the plateau gives the lower limits."""
        return Interval.of(area(self.draws), lower=area(self.plateau))

    @property
    def labelled_auc(self) -> float | None:
        return None if self.labelled is None else float(area(self.labelled))

    def at(self, threshold: int, flavour: int) -> Interval:
        draws, plateau = self.draws[:, flavour, threshold], self.plateau[:, flavour, threshold]
        return Interval.of(draws, upper=plateau) if flavour else Interval.of(draws, lower=plateau)

    def curve(self) -> dict[str, Any]:
        record: dict[str, Any] = {"thresholds": self.thresholds}
        for k, flavour in enumerate(FLAVOURS):
            record |= {flavour: self.central[k], f"{flavour}_error": self.draws[:, k].std(axis=0)}
        return record


def area(efficiencies: Array) -> Array:
    return -np.trapezoid(efficiencies[..., 0, :], efficiencies[..., 1, :], axis=-1)


def above(shares: Array) -> Array:
    """From shares by bin to the share at or above each edge."""
    return np.cumsum(np.insert(shares[..., ::-1], 0, 0, axis=-1), axis=-1)[..., ::-1]


def efficiencies_of(kappas: Kappas, mixtures: Mixtures, rng: np.random.Generator) -> Efficiencies:
    """`mixtures` is the tagger's distribution, with every jet in some bin.

    The histograms are drawn given each draw of κ, since both come from the same jets.
    """
    deviations = kappas.draws - kappas.central
    spread = np.cov(deviations, rowvar=False)
    with_kappa = (
        np.zeros((2, mixtures.values.size)) if mixtures.with_kappa is None else mixtures.with_kappa
    )
    slopes = np.linalg.lstsq(spread, with_kappa)[0]
    variances, directions = np.linalg.eigh(mixtures.covariance - with_kappa.T @ slopes)
    noise = rng.standard_normal((len(deviations), len(variances))) * np.sqrt(
        np.maximum(variances, 0)
    )
    shares = (mixtures.values.ravel() + deviations @ slopes + noise @ directions.T).reshape(
        len(deviations), 2, -1
    )
    rates = above(shares)
    draws, plateau = (
        (rates - kappa[:, :, None] * rates[:, ::-1]) / (1 - kappa[:, :, None])
        for kappa in (kappas.draws, kappas.plateau)
    )
    return Efficiencies(mixtures.edges, draws, plateau)
