"""The likelihood of the thesis's model (Eqs. 2.4 and 2.5 of arXiv:2211.15785).

Both samples are mixtures of the same N skew-normal densities, 2/σ φ(z) Φ(s z) with
z = (x − μ) / σ, in units in which the pooled samples have mean 0 and variance 1.
"""

import math

import numpy as np
from scipy.special import ndtr

from qganalysis.jets.particles import Array
from qganalysis.jit import vector_kernel
from qganalysis.topics.elementary import log

#: Flat priors on μ, σ and s. They are the thesis's, for multiplicity, in these units.
LIMITS = np.array([[-4.0, 4.0], [0.1, 1.6], [-20.0, 20.0]])

_REACH, _CELLS = 12.0, 3072
_PER_UNIT = _CELLS / (2 * _REACH)
_ROOT_2_OVER_PI = math.sqrt(2 / math.pi)


def _cubics(value: Array, slope: Array) -> Array:
    """Hermite coefficients for each cell.

    They are good to 1e-9 relative, at a fifth of erfc's cost.
    """
    rise, slope = np.diff(value), slope / _PER_UNIT
    left, right = slope[:-1], slope[1:]
    return np.stack(
        [value[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise], axis=1
    )


_GRID = np.linspace(-_REACH, _REACH, _CELLS + 1)
_DENSITY = np.exp(-(_GRID**2) / 2) / math.sqrt(2 * math.pi)
#: φ and Φ. An argument rather than a global, so that it stays out of numba's cache.
TABLES = np.stack([_cubics(_DENSITY, -_GRID * _DENSITY), _cubics(ndtr(_GRID), _DENSITY)])


@vector_kernel
def _lookup(tables: Array, which: int, z: float) -> float:
    position = min(max((z + _REACH) * _PER_UNIT, 0.0), _CELLS - 1e-6)
    cell = np.uint64(position)
    f = position - cell
    c0, c1, c2, c3 = (
        tables[which, cell, 0],
        tables[which, cell, 1],
        tables[which, cell, 2],
        tables[which, cell, 3],
    )
    return c0 + f * (c1 + f * (c2 + f * c3))


@vector_kernel
def _component(
    mu: float, sigma: float, skew: float, nodes: Array, tables: Array, out: Array
) -> None:
    """Each bin's probability.

    `nodes` is (points a bin, 2, bins): positions and quadrature weights.
    """
    for i in range(len(out)):
        out[i] = 0.0
    for point in range(len(nodes)):
        for i in range(len(out)):
            z = (nodes[point, 0, i] - mu) / sigma
            out[i] += (
                nodes[point, 1, i]
                * 2
                / sigma
                * _lookup(tables, 0, z)
                * _lookup(tables, 1, skew * z)
            )


@vector_kernel
def deviance_and_gradient(
    theta: Array, nodes: Array, n: Array, exposure: Array, tables: Array, gradient: Array
) -> float:
    """The Poisson deviance, for `theta` = rows of (μ, σ, s, α_A, α_B) with free normalisation."""
    count, bins = len(theta), n.shape[1]
    parts, pull = np.empty((count, bins)), np.empty((2, bins))
    for k in range(count):
        _component(theta[k, 0], theta[k, 1], theta[k, 2], nodes, tables, parts[k])
    deviance = 0.0
    for sample in range(2):
        for i in range(bins):
            share = 1e-30
            for k in range(count):
                share += theta[k, 3 + sample] * parts[k, i]
            expected = share * exposure[sample, i]
            deviance += 2 * (expected - n[sample, i])
            if n[sample, i] > 0:
                deviance += 2 * n[sample, i] * math.log(n[sample, i] / expected)
            pull[sample, i] = 2 * (exposure[sample, i] - n[sample, i] / share)
    for k in range(count):
        mu, sigma, skew = theta[k, 0], theta[k, 1], theta[k, 2]
        d_mu = d_sigma = d_skew = d_a = d_b = 0.0
        for i in range(bins):
            d_a += pull[0, i] * parts[k, i]
            d_b += pull[1, i] * parts[k, i]
            both = theta[k, 3] * pull[0, i] + theta[k, 4] * pull[1, i]
            for point in range(len(nodes)):
                z = (nodes[point, 0, i] - mu) / sigma
                factor = both * nodes[point, 1, i] * 2 / sigma * _lookup(tables, 0, z)
                below, edge = _lookup(tables, 1, skew * z), _lookup(tables, 0, skew * z)
                d_z = factor * (skew * edge - z * below)
                d_mu -= d_z / sigma
                d_sigma -= (d_z * z + factor * below) / sigma
                d_skew += factor * edge * z
        gradient[k, 0], gradient[k, 1], gradient[k, 2] = d_mu, d_sigma, d_skew
        gradient[k, 3], gradient[k, 4] = d_a, d_b
    return deviance


@vector_kernel
def _shares(walker: Array, nodes: Array, tables: Array, part: Array, out: Array) -> float:
    """Fill `out` with both samples' bin probabilities, and return the log prior.

    A walker holds (mean, standard deviation, asinh s) of each component, which the data fix more
    independently than (μ, σ, s), and then all but the last of each sample's fractions.
    """
    count = (len(walker) + 2) // 5
    log_prior, rest_a, rest_b = 0.0, 1.0, 1.0
    for i in range(len(part)):
        out[0, i] = out[1, i] = 1e-30
    for k in range(count):
        skew = math.sinh(walker[3 * k + 2])
        stretch = math.sqrt(1 + skew**2)
        shift = _ROOT_2_OVER_PI * skew / stretch
        narrowing = math.sqrt(1 - shift**2)
        sigma = walker[3 * k + 1] / narrowing
        mu = walker[3 * k] - sigma * shift
        a = walker[3 * count + k] if k < count - 1 else rest_a
        b = walker[4 * count - 1 + k] if k < count - 1 else rest_b
        rest_a, rest_b = rest_a - a, rest_b - b
        allowed = abs(mu) <= LIMITS[0, 1] and LIMITS[1, 0] <= sigma <= LIMITS[1, 1]
        # The components' order is fixed, or walkers that number them differently could not mix.
        allowed &= k == 0 or walker[3 * k] >= walker[3 * k - 3]
        if not (allowed and abs(skew) <= LIMITS[2, 1] and a >= 0 and b >= 0):
            return -math.inf
        log_prior += math.log(stretch / narrowing)
        _component(mu, sigma, skew, nodes, tables, part)
        for i in range(len(part)):
            out[0, i] += a * part[i]
            out[1, i] += b * part[i]
    return log_prior


@vector_kernel
def log_posterior(
    walkers: Array, nodes: Array, n: Array, exposure: Array, tables: Array, dispersion: float
) -> Array:
    """The Poisson likelihood with each sample's total integrated out."""
    result, part, shares = np.empty(len(walkers)), np.empty(n.shape[1]), np.empty(n.shape)
    for w in range(len(walkers)):
        result[w] = _shares(walkers[w], nodes, tables, part, shares)
        if result[w] > -math.inf:
            for sample in range(2):
                log_likelihood = expected = observed = 0.0
                for i in range(n.shape[1]):
                    log_likelihood += n[sample, i] * log(shares[sample, i])
                    expected += exposure[sample, i] * shares[sample, i]
                    observed += n[sample, i]
                result[w] += (log_likelihood - observed * math.log(expected)) / dispersion
    return result


@vector_kernel
def bin_shares(walkers: Array, nodes: Array, tables: Array) -> Array:
    """(walkers, 2, bins), not normalised over the bins."""
    part, shares = np.empty(nodes.shape[2]), np.empty((len(walkers), 2, nodes.shape[2]))
    for w in range(len(walkers)):
        _shares(walkers[w], nodes, tables, part, shares[w])
    return shares


def to_walker(theta: Array) -> Array:
    """Rows of (μ, σ, s, α_A, α_B) as a walker."""
    theta = theta[
        np.argsort(theta[:, 0] + theta[:, 1] * _ROOT_2_OVER_PI * np.sin(np.arctan(theta[:, 2])))
    ]
    mu, sigma, skew = theta[:, :3].T
    shift = _ROOT_2_OVER_PI * skew / np.sqrt(1 + skew**2)
    shapes = np.stack([mu + sigma * shift, sigma * np.sqrt(1 - shift**2), np.arcsinh(skew)], axis=1)
    fractions = theta[:, 3:] / theta[:, 3:].sum(axis=0)
    return np.concatenate([shapes.ravel(), fractions[:-1].T.ravel()])
