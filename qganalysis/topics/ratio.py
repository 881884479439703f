"""The `ratio` estimator: a smooth monotone fit of pA / pB, whose two ends are the two κ."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from iminuit import Minuit
from scipy.special import xlogy

from qganalysis.jets.particles import Array
from qganalysis.topics import ratio_model as model
from qganalysis.topics.counts import Counts, normal_scores
from qganalysis.topics.estimate import DRAWS, Estimate, Goodness, poisson_deviance
from qganalysis.topics.sampling import ENSEMBLES, sample_until_converged, scatter
from qganalysis.topics.settings import FitSettings

STARTS = 4
WALKERS = 20
#: A choice of t with less weight than this is not sampled.
NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class _Minimum:
    matrix: Array
    theta: Array
    cost: float


class RatioFit:
    """The best fit, found on construction, and its posterior."""

    def __init__(self, counts: Counts, settings: FitSettings, rng: np.random.Generator):
        self.counts, self.settings, self.rng = counts, settings, rng
        a, b = counts.n
        total = np.maximum(a + b, 1e-300)
        saturated = -2 * (xlogy(a, a / total) + xlogy(b, b / total))
        self.data = np.array([a, b, counts.exposure[0] / counts.exposure[1], saturated])
        self.minima = {
            name: self._minimise(model.design(counts.direction * t), self._starts(), 1.0)
            for name, t in _coordinates(counts).items()
        }
        best = min(self.minima.values(), key=lambda minimum: minimum.cost)
        expected = self._expected(self._u(best.theta, best.matrix), a + b)
        information = self._information(best, 1.0)
        # The effective number of parameters: those that the data fix, and not the prior.
        parameters = np.trace(np.linalg.solve(information + _prior_information(), information))
        by_bin = poisson_deviance(counts.n, expected).sum(axis=0)
        self.goodness = Goodness(expected, by_bin, int((a + b > 0).sum()), float(parameters))

    @property
    def gain(self) -> float:
        """How much lower the deviance is than that of a constant ratio."""
        counts = self.counts
        ratio = 1.0
        for _ in range(50):
            expected = self._expected(
                np.full(counts.n.shape[1], ratio / (1 + ratio)), counts.n.sum(axis=0)
            )
            ratio *= counts.n[0].sum() / expected[0].sum() * expected[1].sum() / counts.n[1].sum()
        return float(poisson_deviance(counts.n, expected).sum() - self.goodness.deviance)

    def estimate(self) -> Estimate:
        dispersion = self.goodness.dispersion
        minima = self.minima
        if dispersion > 1:
            minima = {n: self._minimise(m.matrix, [m.theta], dispersion) for n, m in minima.items()}
        lowest = min(minimum.cost for minimum in minima.values())
        weights = {name: np.exp((lowest - minimum.cost) / 2) for name, minimum in minima.items()}
        weights = {name: weight for name, weight in weights.items() if weight > NEGLIGIBLE}
        weights = {name: weight / sum(weights.values()) for name, weight in weights.items()}

        all_chains, curves = [], []
        ends = [-1, 0] if self.counts.direction > 0 else [0, -1]
        for name in sorted(weights, key=weights.__getitem__, reverse=True):
            matrix = minima[name].matrix
            log_posterior = partial(
                model.log_posterior, matrix=matrix, data=self.data, dispersion=dispersion
            )
            at_ends = np.ascontiguousarray(np.hstack([matrix[:, :-2][:, ends], matrix[:, -2:]]))
            chains = sample_until_converged(
                log_posterior,
                lambda walkers, at_ends=at_ends: _kappas(model.curves(walkers, at_ends)),  # type: ignore[misc]
                scatter(
                    log_posterior,
                    *self._laplace(minima[name], dispersion),
                    ENSEMBLES * WALKERS,
                    self.rng,
                ),
                1500,
                self.settings.max_steps,
                self.rng,
            )
            picked = self.rng.choice(chains.theta, int(DRAWS * weights[name]) + 1)
            all_chains.append(chains)
            curves.append(model.curves(picked, matrix))

        u = self.rng.permutation(np.concatenate(curves))[:DRAWS]
        # The binomial fit takes each sample's total as known, though it is the sum of these very
        # bins. Normalising each draw again, with its bin totals resampled, removes that freedom.
        totals = self.counts.n.sum(axis=0) / dispersion
        totals = dispersion * self.rng.gamma(totals, size=(len(u), len(totals)))
        expected = self._expected(u[:, :-2], totals)
        shares = self.counts.normalised(expected, self.rng)
        scale = shares[:, :, self.counts.fitted].sum(axis=2) / (
            expected / self.counts.exposure
        ).sum(axis=2)
        scale = scale / scale[:, ::-1]
        kappa, plateau = _kappas(u[:, :-2][:, ends]) * scale, _kappas(u[:, -2:]) * scale
        return Estimate(kappa, plateau, shares, tuple(all_chains), {"coordinate_weights": weights})

    def _u(self, theta: Array, matrix: Array) -> Array:
        return theta[0] + (theta[1] - theta[0]) * model.sigmoids(theta[None], matrix)[0, :-2]

    def _expected(self, u: Array, totals: Array | float) -> Array:
        from_a = self.data[2] * u / (self.data[2] * u + 1 - u)
        return np.stack([totals * from_a, totals * (1 - from_a)], axis=-2)

    def _starts(self) -> list[Array]:
        shares = self.counts.n / self.counts.exposure
        spread = np.clip(np.abs(shares[0] - shares[1]).sum() / shares.sum(), 0.01, 0.45)
        starts = []
        for k in range(STARTS):
            reach = min(spread * (0.7, 1.2, 0.9, 2.0)[k], 0.49)
            slopes = np.full(model.COEFFICIENTS - 1, (1.2, 0.5, 0.7, 0.0)[k])
            starts.append(np.r_[0.5 - reach, 0.5 + reach, self.rng.normal(0, 0.5), slopes])
        return starts

    def _minimise(self, matrix: Array, starts: list[Array], dispersion: float) -> _Minimum:
        found = []
        for start in starts:
            minuit = Minuit(
                lambda theta: model.penalised_deviance(theta, matrix, self.data, dispersion), start
            )
            minuit.limits[:2] = (1e-7, 0.5 - 1e-7), (0.5 + 1e-7, 1 - 1e-7)
            minuit.errors = np.r_[0.01, 0.01, np.full(model.COEFFICIENTS, 0.1)]
            minuit.migrad(ncall=20_000, iterate=3)
            found.append(_Minimum(matrix, np.array(minuit.values), minuit.fval))
        return min(found, key=lambda minimum: minimum.cost)

    def _information(self, minimum: _Minimum, dispersion: float) -> Array:
        """Fisher's information, which unlike the Hessian is never indefinite."""
        total = self.counts.n.sum(axis=0)
        shifted = minimum.theta + 1e-8 * np.vstack(
            [np.zeros(model.PARAMETERS), np.eye(model.PARAMETERS)]
        )
        from_a = np.array(
            [self._expected(self._u(theta, minimum.matrix), 1.0)[0] for theta in shifted]
        )
        slopes = (from_a[1:] - from_a[0]) / 1e-8
        variance = np.maximum(from_a[0] * (1 - from_a[0]), 1e-9)
        return (slopes * total / variance) @ slopes.T / dispersion

    def _laplace(self, minimum: _Minimum, dispersion: float) -> tuple[Array, Array]:
        """The best fit and its covariance, in the walkers' parameters."""
        covariance = np.linalg.inv(self._information(minimum, dispersion) + _prior_information())
        best = model.to_walker(minimum.theta[None], minimum.matrix)[0]
        shifted = model.to_walker(minimum.theta + 1e-8 * np.eye(model.PARAMETERS), minimum.matrix)
        jacobian = (shifted - best) / 1e-8
        return best, jacobian.T @ covariance @ jacobian


def _prior_information() -> Array:
    unit = np.eye(model.PARAMETERS)
    rows = [unit[0] / 0.15, unit[1] / 0.15, unit[2] / model.OFFSET_WIDTH]
    rows += [
        (unit[7] + unit[8]) / 2 / model.SLOPE_WIDTH,
        *np.diff(unit[3:], axis=0) / model.SMOOTHNESS,
    ]
    return np.array(rows).T @ np.array(rows)


def _kappas(u: Array) -> Array:
    """κ_AB and κ_BA from columns of u that alternate between B's end and A's end."""
    flipped = np.where(np.arange(u.shape[1]) % 2, 1 - u, u)
    return flipped / (1 - flipped)


def _coordinates(counts: Counts) -> dict[str, Array]:
    """The candidates for t. No one of them suits every observable, so they are averaged over."""
    x = counts.standardised((counts.low + counts.high) / 2)
    coordinates = {"value": x, "value and quantile": (x + normal_scores(counts.pooled)) / 2}
    widths = counts.high - counts.low
    if np.ptp(widths) > 0.01 * widths.min():
        coordinates["bin number"] = counts.standardised(np.arange(len(x), dtype=float))
    return coordinates
