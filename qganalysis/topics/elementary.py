"""exp and log to double precision, written so that numba's loops over them vectorise.

libm's take one number at a time, and are most of the cost of the likelihoods.
"""

import math

import numba
import numpy as np

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_MANTISSA_BITS, _BIAS = 52, 1023
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_TERMS = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_LOG_TERMS = tuple(2 / k for k in range(19, 0, -2))

_exact = numba.njit(error_model="numpy", fastmath={"contract"}, forceinline=True)


@_exact
def exp(x: float) -> float:
    """eˣ, with x held to ±700."""
    x = min(max(x, -700.0), 700.0)
    power = np.floor(x * (1 / math.log(2)) + 0.5)
    rest = x - power * _LN2_HIGH - power * _LN2_LOW
    series = 0.0
    for k in range(13):
        series = series * rest + _EXP_TERMS[k]
    return series * np.int64((np.int64(power) + _BIAS) << _MANTISSA_BITS).view(np.float64)


@_exact
def log(x: float) -> float:
    """ln x for a positive, normal x: x = 2ᵏ m with m near 1, and ln m = 2 artanh((m − 1) /
    (m + 1)).
    """
    bits = np.float64(x).view(np.int64)
    power = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (power << _MANTISSA_BITS)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for k in range(10):
        series = series * (s * s) + _LOG_TERMS[k]
    return series * s + power * math.log(2)
