"""The posterior of the two reducibility factors, and the fractions that follow from it."""

from dataclasses import dataclass

import numpy as np

from qganalysis.errors import InputError
from qganalysis.jets.particles import Array
from qganalysis.topics.estimate import DRAWS

_LEVELS = (0.158655, 0.025)


@dataclass(frozen=True)
class Interval:
    """A posterior median, its standard deviation, and central intervals that may be asymmetric."""

    value: float
    error: float
    interval_68: tuple[float, float]
    interval_95: tuple[float, float]

    @classmethod
    def of(cls, draws: Array, lower: Array | None = None, upper: Array | None = None) -> "Interval":
        """`lower` and `upper`, where given, are the draws from which those limits come."""
        low = np.quantile(draws if lower is None else lower, _LEVELS)
        high = np.quantile(draws if upper is None else upper, 1 - np.array(_LEVELS))
        inner, outer = zip(low.tolist(), high.tolist(), strict=True)
        return cls(float(np.median(draws)), float(draws.std()), inner, outer)

    def __str__(self) -> str:
        low, high = self.interval_68
        digits = int(np.clip(1 - np.floor(np.log10(max(self.error, 1e-6))), 2, 6))
        return (
            f"{self.value:.{digits}f} +{high - self.value:.{digits}f} "
            f"−{self.value - low:.{digits}f}"
        )


def fractions_of(kappa_ab: Array, kappa_ba: Array) -> tuple[Array, Array]:
    """The share of topic 1 in A and in B (Eq. 6.3 of arXiv:2211.15785)."""
    in_a = (1 - kappa_ab) / (1 - kappa_ab * kappa_ba)
    return in_a, kappa_ba * in_a


@dataclass(frozen=True)
class Kappas:
    """Draws of (κ_AB, κ_BA): where the data end, and if the ratio goes on falling beyond them."""

    draws: Array
    plateau: Array

    @classmethod
    def given(
        cls, kappa_ab: float, kappa_ba: float, errors: tuple[float, float] = (0, 0)
    ) -> "Kappas":
        """Values from elsewhere, with independent Gaussian errors."""
        if not (0 <= kappa_ab < 1 and 0 <= kappa_ba < 1):
            raise InputError(
                f"each κ must be at least 0 and below 1, not {kappa_ab} and {kappa_ba}."
            )
        noise = np.random.default_rng(0).standard_normal((DRAWS // 2, 2))
        draws = np.array([kappa_ab, kappa_ba]) + np.vstack([noise, -noise]) * errors
        return cls(draws, draws)

    @property
    def central(self) -> Array:
        return np.median(self.draws, axis=0)

    @property
    def intervals(self) -> list[Interval]:
        return [Interval.of(self.draws[:, k], lower=self.plateau[:, k]) for k in (0, 1)]

    @property
    def fractions(self) -> list[Interval]:
        """Both fractions fall with κ_AB and rise with κ_BA, which settles their limits."""
        (ab, ba), (lowest_ab, lowest_ba) = self.draws.T, self.plateau.T
        draws = fractions_of(ab, ba), fractions_of(ab, lowest_ba), fractions_of(lowest_ab, ba)
        return [Interval.of(*each) for each in zip(*draws, strict=True)]

    @property
    def still_falling(self) -> list[bool]:
        """Whether each ratio has not levelled off, so that the data bound κ only from above."""
        central = self.central
        arms = [central - np.quantile(draws, 0.025, axis=0) for draws in (self.plateau, self.draws)]
        return list((arms[0] > 1.5 * arms[1]).tolist())

    def widened(self, factors: Array) -> "Kappas":
        """With each κ's spread about its median multiplied by a factor."""
        shift = (self.draws - self.central) * (factors - 1)
        return Kappas(np.maximum(self.draws + shift, 0), np.maximum(self.plateau + shift, 0))

    def for_partons(self, reducibility: "Kappas") -> "Kappas":
        """The κ of quarks and gluons themselves, given inf p_q / p_g and inf p_g / p_q.

        Topic 1 is (q − κ_qg g) / (1 − κ_qg) and topic 2 is (g − κ_gq q) / (1 − κ_gq), so a sample
        with a share f of topic 1 has f / (1 − κ_qg) − (1 − f) κ_gq / (1 − κ_gq) of quarks.
        """
        qg, gq = np.resize(reducibility.draws[::-1], self.draws.shape).T

        def corrected(kappas: Array) -> Array:
            a, b = (f / (1 - qg) - (1 - f) * gq / (1 - gq) for f in fractions_of(*kappas.T))
            return np.stack([(1 - a) / (1 - b), b / a], axis=1)

        return Kappas(corrected(self.draws), corrected(self.plateau))
