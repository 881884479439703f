"""The `skewnormal` estimator: the thesis's fit of both samples' shapes."""

from functools import partial

import numpy as np
from iminuit import Minuit

from qganalysis.jets.particles import Array
from qganalysis.topics import skewnormal_model as model
from qganalysis.topics.counts import Counts
from qganalysis.topics.estimate import DRAWS, Estimate, Goodness, poisson_deviance
from qganalysis.topics.sampling import ENSEMBLES, sample_fixed, sample_until_converged, scatter
from qganalysis.topics.settings import FitSettings

STARTS, HOPS, POLISHED = 80, 48, 6
#: The thesis's schedule: walkers, steps, and the steps discarded.
THESIS = (100, 35_000, 30_000)


class SkewNormalFit:
    """The best of many minima, found on construction, and the posterior around it."""

    def __init__(self, counts: Counts, settings: FitSettings, rng: np.random.Generator):
        self.counts, self.settings, self.rng = counts, settings, rng
        self.nodes = _quadrature(counts)
        found = self._descend([self._start() for _ in range(STARTS)])
        # Few random starts reach the best minimum; its rivals differ from it by one component.
        found += self._descend([self._hop(found[hop % 3][1]) for hop in range(HOPS)])
        found.sort(key=lambda m: m[0])
        self.deviances = np.array([deviance for deviance, _ in found])
        self.best = model.to_walker(found[0][1])
        expected = self._expected(self.best[None])[0]
        by_bin = poisson_deviance(counts.n, expected).sum(axis=0)
        terms = int(((counts.n > 0) | (expected > 0.5)).sum())
        self.goodness = Goodness(expected, by_bin, terms, len(self.best) + 2)

    def estimate(self) -> Estimate:
        counts, rng = self.counts, self.rng
        dispersion = self.goodness.dispersion
        log_posterior = partial(
            model.log_posterior,
            nodes=self.nodes,
            n=counts.n,
            exposure=counts.exposure,
            tables=model.TABLES,
            dispersion=dispersion,
        )

        def watch(walkers: Array) -> Array:
            return self._kappas(self._expected(walkers) / counts.exposure)

        covariance = self._covariance() * dispersion
        if self.settings.schedule == "thesis":
            start = scatter(log_posterior, self.best, covariance, THESIS[0], rng)
            chains = sample_fixed(log_posterior, watch, start, *THESIS[1:], rng)
        else:
            start = scatter(
                log_posterior, self.best, covariance, ENSEMBLES * 2 * (len(self.best) // 2 + 4), rng
            )
            chains = sample_until_converged(
                log_posterior, watch, start, 4000, self.settings.max_steps, rng
            )

        totals = counts.n.sum(axis=1)
        fluctuation = rng.gamma(totals, size=(DRAWS, 2)) / totals
        shares = counts.normalised(
            self._expected(rng.choice(chains.theta, DRAWS)) * fluctuation[:, :, None], rng
        )
        kappa = self._kappas(shares[:, :, counts.fitted])
        gaps = self.deviances - self.deviances[0]
        details = {
            "starts": STARTS + HOPS,
            "starts_at_best_minimum": int((gaps < 0.5).sum()),
            "deviance_gap_to_next_minimum": gaps[gaps >= 0.5].min(initial=np.inf),
        }
        return Estimate(kappa, kappa, shares, (chains,), details)

    def _expected(self, walkers: Array) -> Array:
        expected = model.bin_shares(walkers, self.nodes, model.TABLES) * self.counts.exposure
        return expected * (self.counts.n.sum(axis=1) / expected.sum(axis=2))[:, :, None]

    def _kappas(self, shares: Array) -> Array:
        """Each ratio's minimum, from the median out to the last filled bin on its anchor's side."""
        middle = int(np.searchsorted(np.cumsum(self.counts.pooled), 0.5))
        sides = (slice(middle, None), slice(middle + 1))[:: self.counts.direction]
        ratio = shares[:, 0] / shares[:, 1]
        return np.stack(
            [ratio[:, sides[0]].min(axis=1), 1 / ratio[:, sides[1]].max(axis=1)], axis=1
        )

    def _start(self) -> Array:
        count, rng = self.settings.components, self.rng
        x = self.counts.standardised(self.counts.low + self.counts.high)
        skew = rng.normal(np.clip(2 * self.counts.pooled @ x**3, -3, 3), 1.5, count)
        sigma = rng.uniform(0.4, 1.4, count)
        mean = rng.choice(x, count, p=self.counts.pooled) + rng.normal(0, 0.2, count)
        mu = np.clip(mean - 0.8 * sigma * skew / np.hypot(1, skew), -3.9, 3.9)
        inside = (self.counts.n / self.counts.exposure).sum(axis=1)
        return np.column_stack([mu, sigma, skew, np.tile(inside / count, (count, 1))])

    def _hop(self, minimum: Array) -> Array:
        """A minimum with one of its components drawn afresh, and small."""
        start = minimum.copy()
        start[self.rng.integers(len(start))] = self._start()[0] * [1, 1, 1, 0.3, 0.3]
        return start

    def _descend(self, starts: list[Array]) -> list[tuple[float, Array]]:
        """The minimum below each start, lowest first."""
        found = sorted((self._minimise(start, 0) for start in starts), key=lambda m: m[0])
        # The valleys are long and flat, and a quick descent stops short of their ends.
        found[:POLISHED] = [self._minimise(theta, 2) for _, theta in found[:POLISHED]]
        return sorted(found, key=lambda m: m[0])

    def _minimise(self, start: Array, strategy: int) -> tuple[float, Array]:
        data = (self.nodes, self.counts.n, self.counts.exposure, model.TABLES)
        gradient = np.empty(start.shape)
        latest = np.empty(start.size)

        def deviance(theta: Array) -> float:
            latest[:] = theta
            return model.deviance_and_gradient(latest.reshape(start.shape), *data, gradient)

        def slope(theta: Array) -> Array:
            # Minuit asks for the gradient where it has just asked for the value.
            if theta.tobytes() != latest.tobytes():
                deviance(theta)
            return gradient.ravel()

        minuit = Minuit(deviance, start.ravel(), grad=slope)
        margin = 1e-6 * np.array([1, -1])
        minuit.limits = [
            *(tuple(pair + margin) for pair in model.LIMITS),
            (1e-9, 3),
            (1e-9, 3),
        ] * len(start)
        minuit.errors = 0.01
        minuit.strategy = strategy
        minuit.tol = 1e-3 if strategy else 0.1
        minuit.migrad(ncall=5000 * (1 + strategy), iterate=2, use_simplex=False)
        return minuit.fval, np.array(minuit.values).reshape(start.shape)

    def _covariance(self) -> Array:
        """From Fisher's information, with a weak prior for whatever the data leave free."""
        size = len(self.best)
        steps = 1e-7 * np.eye(size)
        data = (self.nodes, self.counts.n, self.counts.exposure, model.TABLES, 1.0)
        # At the edge of the prior, step inwards.
        steps[np.isinf(model.log_posterior(self.best + steps, *data))] *= -1
        steps[np.isinf(model.log_posterior(self.best + steps, *data))] = 0
        expected = self._expected(np.vstack([self.best, self.best + steps])).reshape(size + 1, -1)
        slopes = (expected[1:] - expected[0]) * np.sign(np.diag(steps))[:, None] / 1e-7
        information = (slopes / np.maximum(expected[0], 1e-3)) @ slopes.T
        return np.linalg.inv(information + np.eye(size) / 0.3**2)


def _quadrature(counts: Counts) -> Array:
    """Gauss–Legendre nodes in each bin: just its centre, as in the thesis, where bins are fine."""
    centres = (counts.low + counts.high) / 2
    x = counts.standardised(centres)
    half = (counts.high - counts.low) / 2 * (x[-1] - x[0]) / (centres[-1] - centres[0])
    typical = counts.pooled @ half
    points, weights = np.polynomial.legendre.leggauss(int(np.clip(np.ceil(typical / 0.1), 1, 6)))
    return np.stack([x + points[:, None] * half, weights[:, None] * half], axis=1)
