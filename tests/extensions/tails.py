"""An example of a κ estimator, for `topics/`: the samples' ratio in the outer 2% of jets."""

import numpy as np

from qganalysis.topics.counts import Counts
from qganalysis.topics.estimate import DRAWS, Estimate
from qganalysis.topics.ratio import RatioFit
from qganalysis.topics.settings import FitSettings


class Tails:
    def __init__(self, counts: Counts, settings: FitSettings, rng: np.random.Generator):
        self.counts, self.rng = counts, rng
        self.goodness = RatioFit(counts, settings, rng).goodness

    def estimate(self) -> Estimate:
        counts = self.counts
        shares = counts.normalised(
            self.rng.gamma(counts.n, size=(DRAWS, *counts.n.shape)), self.rng
        )
        depth = np.cumsum(counts.pooled)
        ends = (depth > 0.98, depth < 0.02)[:: counts.direction]
        first, second = (shares[:, :, counts.fitted[end]].sum(axis=2).T for end in ends)
        kappa = np.stack([first[0] / first[1], second[1] / second[0]], axis=1)
        return Estimate(kappa, kappa, shares)
