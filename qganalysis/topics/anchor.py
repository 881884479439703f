"""The `anchor` estimator: the measured ratio in the best-measured extreme bins, with no model."""

import numpy as np

from qganalysis.topics.counts import Counts
from qganalysis.topics.estimate import DRAWS, Estimate
from qganalysis.topics.ratio import RatioFit
from qganalysis.topics.settings import FitSettings

#: The tail chosen is the one whose ratio is lowest after adding this many standard errors.
CAUTION = 2.0


class AnchorFit:
    """Pools the last bins on each side. Pooling can only raise the ratio, so κ is a bound."""

    def __init__(self, counts: Counts, settings: FitSettings, rng: np.random.Generator):
        self.counts, self.rng = counts, rng
        # It has no curve of its own, but it too assumes that the ratio is lowest in the tails.
        self.goodness = RatioFit(counts, settings, rng).goodness

    def estimate(self) -> Estimate:
        counts = self.counts
        dispersion = self.goodness.dispersion
        inwards = np.arange(counts.n.shape[1])[:: -counts.direction]
        tails = []
        for sample, order in enumerate((inwards, inwards[::-1])):
            n, exposure = counts.n[:, order], counts.exposure[:, order]
            shares = np.cumsum(n / exposure, axis=1) + 0.5 / exposure
            relative = (
                np.sqrt(dispersion * (np.cumsum(n / exposure**2, axis=1) + 0.5 / exposure**2))
                / shares
            )
            bound = shares[sample] / shares[1 - sample] * np.exp(CAUTION * np.hypot(*relative))
            tails.append(order[: np.argmin(bound) + 1])

        entries = counts.n.copy()
        for tail in tails:
            entries[:, tail] += 0.5 / len(tail)  # Jeffreys's prior, on the tail as a whole.
        expected = dispersion * self.rng.gamma(entries / dispersion, size=(DRAWS, *entries.shape))
        shares = counts.normalised(expected, self.rng)
        pooled = [shares[:, :, counts.fitted[tail]].sum(axis=2) for tail in tails]
        kappa = np.stack(
            [pooled[0][:, 0] / pooled[0][:, 1], pooled[1][:, 1] / pooled[1][:, 0]], axis=1
        )
        spans = [[counts.low[tail].min(), counts.high[tail].max()] for tail in tails]
        return Estimate(
            kappa, kappa, shares, details={"anchor_ab": spans[0], "anchor_ba": spans[1]}
        )
