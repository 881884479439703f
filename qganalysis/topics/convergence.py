"""R-hat and effective sample size, on ranks (Vehtari et al., arXiv:1903.08008)."""

import numpy as np
from scipy.special import ndtri

from qganalysis.jets.particles import Array

MAX_RHAT = 1.05
MIN_ESS = 400


def _rank_normal(chain: Array) -> Array:
    ordered = np.sort(chain, axis=None)
    # A rejected move repeats a value, and equal values must share their rank.
    ranks = np.searchsorted(ordered, chain) + np.searchsorted(ordered, chain, "right")
    return ndtri(ranks / (2 * chain.size))


def diagnose(chain: Array) -> tuple[float, float]:
    """R-hat and the effective sample size of `chain`, of shape (steps, ensembles, walkers).

    R-hat compares the halves of the independent ensembles, in location and in scale. The
    effective size treats each walker as a chain, so one that is stuck lowers it.
    """
    z = _rank_normal(chain)
    half = len(z) // 2
    if half < 2 or not np.ptp(z):
        return np.inf, 0.0
    rhat = 1.0
    for x in (z, np.abs(z)):
        groups = np.concatenate([x[:half], x[-half:]], axis=1)
        within = groups.var(axis=(0, 2)).mean()
        rhat = max(rhat, np.sqrt(1 + groups.mean(axis=(0, 2)).var(ddof=1) / within))

    walkers = z.reshape(len(z), -1)
    steps = len(walkers)
    means = walkers.mean(axis=0)
    power = np.abs(np.fft.rfft(walkers - means, 2 * steps, axis=0)) ** 2
    autocovariance = np.fft.irfft(power.mean(axis=1))[:steps] / steps
    total = autocovariance[0] + means.var(ddof=1)
    rho = 1 - (autocovariance[0] - autocovariance) * steps / (steps - 1) / total
    # Geyer's initial monotone sequence.
    pairs = rho[: 2 * half].reshape(-1, 2).sum(axis=1)
    pairs = np.minimum.accumulate(np.maximum(pairs, 0))
    return float(rhat), float(z.size / max(2 * pairs.sum() - 1, 1))
