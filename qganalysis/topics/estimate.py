"""What every κ estimator returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import chdtrc

from qganalysis.jets.particles import Array
from qganalysis.topics.sampling import Chains

DRAWS = 4000


@dataclass(frozen=True)
class Goodness:
    """The best fit, in effective entries, and how far the data lie from it."""

    #: (2, fitted bins).
    expected: Array
    #: Each fitted bin's share of the deviance.
    by_bin: Array
    #: How many terms the deviance has, and how many parameters the data fix.
    terms: int
    parameters: float

    @property
    def deviance(self) -> float:
        return float(self.by_bin.sum())

    @property
    def ndf(self) -> float:
        return max(self.terms - self.parameters, 1)

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.ndf, self.deviance))

    @property
    def dispersion(self) -> float:
        """The factor on the variances: deviance / ndf for a significant misfit, else 1."""
        return max(self.deviance / self.ndf, 1.0) if self.p_value < 0.01 else 1.0


@dataclass(frozen=True)
class Estimate:
    """Posterior draws, along the first axis of each array."""

    #: (κ_AB, κ_BA), where the data end.
    kappa: Array
    #: The same if the ratio goes on falling beyond the data; the source of the lower limits.
    plateau: Array
    #: Each sample's share of jets in every bin, flow included: (draws, 2, bins + 1).
    shares: Array
    chains: tuple[Chains, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)


def poisson_deviance(observed: Array, expected: Array) -> Array:
    ratio = np.where(observed > 0, observed, 1) / np.maximum(expected, 1e-300)
    return np.maximum(2 * (expected - observed + observed * np.log(ratio)), 0)
