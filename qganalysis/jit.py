"""numba options, chosen once."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def _compiled(function: F, **options: Any) -> F:
    compiler = partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        return cast(F, compiler(cache=True))
    except RuntimeError:
        # numba can write neither beside the package nor in the user's cache, as on some grid nodes.
        return cast(F, compiler())


def kernel(function: F) -> F:
    """Compile with exact IEEE arithmetic, and cache the machine code on disk."""
    return _compiled(function)


def vector_kernel(function: F) -> F:
    """Like `kernel`, but sums may be reordered so that loops vectorise. NaN and inf still work."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})
