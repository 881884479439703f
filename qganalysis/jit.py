"""numba options, chosen once."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile with exact IEEE arithmetic, and cache the machine code on disk."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def vector_kernel(function: F) -> F:
    """Like `kernel`, but sums may be reordered so that loops vectorise. NaN and inf still work."""
    flags = {"reassoc", "contract", "nsz", "arcp"}
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)
    return cast(F, compiler(function))
