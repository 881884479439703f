"""Toy mixtures whose κ is known, for the calibration study and the tests."""

from dataclasses import dataclass

import hist
import numpy as np
from scipy import stats

FAMILIES = ("gamma", "negative binomial", "Gaussian", "floor")
_GRID = 4000


@dataclass(frozen=True)
class Toy:
    a: hist.Hist
    b: hist.Hist
    #: inf pA / pB and inf pB / pA over the observable's whole range.
    kappa: np.ndarray
    #: Whether each anchor's outermost 5% of entries number 500, with a ratio within 0.1% of κ.
    well_filled: np.ndarray
    family: str
    size: float


def _shapes(family: str, rng: np.random.Generator, separation: float):
    """Fine bin edges, both topics' probabilities in them, and the two ratios' infima."""
    if family == "negative binomial":
        x = np.arange(600)
        mean, shape = rng.uniform(10, 25), rng.uniform(8, 40)
        means = (mean, mean + separation * np.sqrt(mean + mean**2 / shape) * (1 + separation / 5))
        q, g = (stats.nbinom.pmf(x, shape, shape / (shape + m)) for m in means)
        return np.arange(601) - 0.5, q, g, (0.0, g[0] / q[0])
    if family == "gamma":
        shape, scale = rng.uniform(3, 12), rng.uniform(0.01, 3)
        more = shape + separation * np.sqrt(shape) * (1 + separation / 5)
        edges = np.linspace(0, scale * (more + 12 * np.sqrt(more)), _GRID + 1)
        q, g = (np.diff(stats.gamma.cdf(edges, k, scale=scale)) for k in (shape, more))
        return edges, q, g, (0.0, 0.0)
    z = np.linspace(-7, 7 + separation, _GRID + 1)
    q, g = (np.diff(stats.norm.cdf(z, mean)) for mean in (0, separation))
    edges = rng.normal(0, 20) + rng.uniform(0.05, 10) * z
    if family == "Gaussian":
        return edges, q, g, (0.0, 0.0)
    # Each topic holds some of the other, so that their ratio has a floor.
    e, f = rng.uniform(0.03, 0.3, 2)
    return edges, (1 - e) * q + e * g, f * q + (1 - f) * g, (e / (1 - f), f / (1 - e))


def make_toy(seed: int, family: str, separation: tuple[float, float], sizes=(4, 7)) -> Toy:
    """Sizes, fractions, weights, binning and orientation are all drawn from `seed`."""
    rng = np.random.default_rng(seed)
    fine, q, g, (qg, gq) = _shapes(family, rng, rng.uniform(*separation))
    f_a, f_b = rng.uniform(0.62, 0.92), rng.uniform(0.12, 0.45)
    p = np.array([f * q + (1 - f) * g for f in (f_a, f_b)])
    kappa = np.array(
        [
            (f_a * qg + 1 - f_a) / (f_b * qg + 1 - f_b),
            (f_b + (1 - f_b) * gq) / (f_a + (1 - f_a) * gq),
        ]
    )
    size = 10 ** rng.uniform(*sizes)
    entries = size * np.array([1, rng.uniform(0.6, 1.6)])

    cumulative = np.cumsum(entries @ p) / entries.sum()
    tails = (cumulative > 0.95, cumulative < 0.05)
    ratios = [p[k, tail].sum() / p[1 - k, tail].sum() for k, tail in enumerate(tails)]
    well_filled = (0.05 * entries.sum() >= 500) & (np.array(ratios) < 1.001 * kappa)

    first, last = np.searchsorted(cumulative, [1e-8, 1 - 1e-8])
    steps = np.linspace(0, 1, rng.integers(15, 100) + 1)
    if rng.random() < 0.3:
        steps = steps ** rng.uniform(1.2, 1.6)
    cuts = np.unique(np.round(first + steps * (last + 1 - first)).astype(int))
    edges, binned = fine[cuts], np.add.reduceat(p[:, : cuts[-1]], cuts[:-1], axis=1)
    weighting = rng.choice(["none", "spread", "negative"], p=[0.5, 0.3, 0.2])
    weights, chances = {
        "none": ([1.0], [1.0]),
        "spread": ([0.4, 1.0, 2.5], [0.4, 0.4, 0.2]),
        "negative": ([1.0, -1.0], [0.93, 0.07]),
    }[weighting]
    mirrored = rng.random() < 0.5
    samples = []
    for share, total in zip(binned, entries, strict=True):
        counts = rng.poisson(total * np.outer(chances, share))[:, :: -1 if mirrored else 1]
        scaled = np.array(weights) * (1 if weighting == "none" else 10 ** rng.uniform(-8, 3))
        axis = hist.axis.Variable(-edges[::-1] if mirrored else edges)
        sample = hist.Hist(axis, storage=hist.storage.Weight())
        sample.view().value, sample.view().variance = scaled @ counts, scaled**2 @ counts
        samples.append(sample)
    return Toy(*samples, kappa, well_filled, family, size)


def well_filled_toy(seed: int, sizes=(4, 7)) -> Toy:
    """A toy of any family with at least one well-filled anchor."""
    rng = np.random.default_rng(seed)
    while True:
        family = FAMILIES[seed % len(FAMILIES)]
        toy = make_toy(rng.integers(2**62), family, (2.8, 5), sizes)
        if toy.well_filled.any():
            return toy


def never_levelling_toy(seed: int, family: str) -> Toy:
    """Topics so alike that the ratio is still falling where the data end."""
    return make_toy(seed, family, (0.6, 1.6))
