"""The two ways in which a stage refuses to give a result."""

import difflib
import importlib.util
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input or settings. The message names the file or key, the cause and the remedy."""


class BadFileError(InputError):
    """One input file cannot be read, though others may be."""


class UntrustworthyError(RuntimeError):
    """The input is well formed but cannot support a result that one could publish."""

    def __init__(self, message: str | None, result: object = None):
        super().__init__(message)
        #: The diagnostics, where there are any.
        self.result = result


def unknown_name(kind: str, name: str, known: Iterable[str], where: str = "") -> InputError:
    """The error for a name that is not among `known`: it suggests the nearest and lists them."""
    known = list(known)
    nearest = difflib.get_close_matches(name, known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(known[:80]) + (f" and {len(known) - 80} more" if len(known) > 80 else "")
    prefix = f"{where}: " if where else ""
    return InputError(f"{prefix}no {kind} {name!r}.{hint} Available: {listed or 'none'}.")


def require_extra(module: str, extra: str) -> None:
    """Refuse, with the install command, if an optional library is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"this needs {module}, which is not installed. "
            f'In a clone of qganalysis, run: pip install ".[{extra}]"'
        )
