"""The likelihood of the ratio fit.

Given a bin's total, its count from A is binomial, with

    u = pA / (pA + pB) = lo + (hi − lo) · sigmoid(−g(t)),

where g is a rising cubic B-spline with knots `SPACING` apart on [−3, 3], and linear beyond.
A parameter vector is (lo, hi, g(0), h₀ … h₉); coefficient j + 1 exceeds j by SPACING · exp(hⱼ).
"""

import math

import numpy as np
from scipy.interpolate import BSpline

from qganalysis.jets.particles import Array
from qganalysis.jit import vector_kernel
from qganalysis.topics.elementary import exp, log

SPACING, COEFFICIENTS = 0.75, 11
PARAMETERS = COEFFICIENTS + 2
#: Gaussian priors: on neighbouring h, on the central h, and on g(0).
SMOOTHNESS, SLOPE_MEAN, SLOPE_WIDTH, OFFSET_WIDTH = 0.6, 0.7, 1.0, 2.0


def design(t: Array) -> Array:
    """The matrix that turns the ten increments into g − g(0) at `t`, then at t = −1 and +1."""
    t = np.append(t, [-1, 1, 0])
    spline = BSpline(SPACING * np.arange(-7, 8), np.eye(COEFFICIENTS), 3)
    inside = np.clip(t, -3, 3)
    basis = spline(inside) + (t - inside)[:, None] * spline(inside, 1)
    rising = SPACING * np.cumsum(basis[:, ::-1], axis=1)[:, ::-1][:, 1:]
    return np.ascontiguousarray((rising[:-1] - rising[-1]).T)


@vector_kernel
def _sigmoids(theta: Array, matrix: Array, out: Array) -> float:
    """Fill `out` with sigmoid(−g), and return −2 ln of the prior on g."""
    for i in range(len(out)):
        out[i] = theta[2]
    penalty = (theta[2] / OFFSET_WIDTH) ** 2
    penalty += (((theta[7] + theta[8]) / 2 - SLOPE_MEAN) / SLOPE_WIDTH) ** 2
    for j in range(COEFFICIENTS - 1):
        increment = math.exp(min(theta[3 + j], 30.0))
        for i in range(len(out)):
            out[i] += increment * matrix[j, i]
        if j:
            penalty += ((theta[3 + j] - theta[2 + j]) / SMOOTHNESS) ** 2
    for i in range(len(out)):
        out[i] = 1 / (1 + exp(out[i]))
    return penalty


@vector_kernel
def _deviance(lo: float, hi: float, sigmoid: Array, data: Array) -> float:
    """Rows of `data`: the counts of A and B, A's exposure over B's, and the saturated −2 ln L."""
    total = 0.0
    for i in range(data.shape[1]):
        u = lo + (hi - lo) * sigmoid[i]
        a, b = data[2, i] * u + 1e-100, 1 - u + 1e-100
        total -= 2 * (data[0, i] * log(a / (a + b)) + data[1, i] * log(b / (a + b)))
        total -= data[3, i]
    return total


@vector_kernel
def penalised_deviance(theta: Array, matrix: Array, data: Array, dispersion: float) -> float:
    sigmoid = np.empty(matrix.shape[1])
    penalty = _sigmoids(theta, matrix, sigmoid)
    return penalty + _deviance(theta[0], theta[1], sigmoid, data) / dispersion


@vector_kernel
def log_posterior(walkers: Array, matrix: Array, data: Array, dispersion: float) -> Array:
    """For walkers that hold u(−1) and u(+1) in place of lo and hi: the data fix those directly.

    The priors on the plateaus' κ_AB = lo / (1 − lo) and κ_BA = (1 − hi) / hi are flat on [0, 1].
    """
    result, sigmoid = np.empty(len(walkers)), np.empty(matrix.shape[1])
    for w in range(len(walkers)):
        penalty = _sigmoids(walkers[w], matrix, sigmoid)
        drop = sigmoid[-2] - sigmoid[-1]
        span = (walkers[w, 0] - walkers[w, 1]) / drop
        lo = walkers[w, 1] - span * sigmoid[-1]
        hi = lo + span
        result[w] = -math.inf
        if 0 <= lo <= 0.5 <= hi <= 1:
            cost = penalty + _deviance(lo, hi, sigmoid, data) / dispersion
            result[w] = -cost / 2 - math.log(drop * ((1 - lo) * hi) ** 2)
    return result


@vector_kernel
def sigmoids(walkers: Array, matrix: Array) -> Array:
    result = np.empty((len(walkers), matrix.shape[1]))
    for w in range(len(walkers)):
        _sigmoids(walkers[w], matrix, result[w])
    return result


def to_walker(theta: Array, matrix: Array) -> Array:
    """(lo, hi, …) as (u(−1), u(+1), …), for rows of `theta`."""
    lo, hi = theta[:, :1], theta[:, 1:2]
    return np.hstack([lo + (hi - lo) * sigmoids(theta, matrix)[:, -2:], theta[:, 2:]])


def curves(walkers: Array, matrix: Array) -> Array:
    """For each walker: u in the bins of `matrix`, and then lo and hi."""
    sigmoid = sigmoids(walkers, matrix)
    span = (walkers[:, :1] - walkers[:, 1:2]) / (sigmoid[:, -2:-1] - sigmoid[:, -1:])
    sigmoid_with_limits = np.hstack([sigmoid[:, :-2], np.zeros_like(span), np.ones_like(span)])
    return walkers[:, 1:2] + span * (sigmoid_with_limits - sigmoid[:, -1:])
