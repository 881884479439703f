"""Users' cuts on columns, such as ``centrality < 10`` or ``0.5 <= abs(eta) < 1.5``."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pydantic

from qganalysis.errors import InputError, unknown_name
from qganalysis.jets.particles import Array
from qganalysis.schema import OneOrMany

_COMPARE = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SIGN = "|".join(_COMPARE)
_CUT = re.compile(
    rf"\s*(?:(?P<left>{_NUMBER})\s*(?P<left_sign>{_SIGN})\s*)?"
    r"(?:abs\(\s*(?P<absolute>[A-Za-z_]\w*)\s*\)|(?P<column>[A-Za-z_]\w*))"
    rf"\s*(?:(?P<right_sign>{_SIGN})\s*(?P<right>{_NUMBER})\s*)?"
)


@dataclass(frozen=True)
class Cut:
    """A comparison of one column, or its absolute value, with one or two numbers."""

    text: str

    @property
    def _parts(self) -> re.Match[str]:
        parts = _CUT.fullmatch(self.text)
        if parts is None or not (parts["left"] or parts["right"]):
            raise InputError(
                f"cannot read the cut {self.text!r}. Write one column against numbers, "
                "such as 'centrality < 10' or '0.5 <= abs(eta) < 1.5'; list several cuts singly."
            )
        return parts

    @property
    def column(self) -> str:
        return self._parts["column"] or self._parts["absolute"]

    def passes(self, columns: Mapping[str, Array]) -> Array:
        """Which rows pass. A missing value passes no cut."""
        if self.column not in columns or columns[self.column].ndim != 1:
            scalars = [name for name, values in columns.items() if values.ndim == 1]
            raise unknown_name("column", self.column, scalars, f"cut {self.text!r}")
        parts = self._parts
        values = np.abs(columns[self.column]) if parts["absolute"] else columns[self.column]
        mask = ~np.isnan(values)
        if parts["left"]:
            mask &= _COMPARE[parts["left_sign"]](_number(parts["left"]), values)
        if parts["right"]:
            mask &= _COMPARE[parts["right_sign"]](values, _number(parts["right"]))
        return mask


def _number(text: str) -> float:
    # Event identities need all 63 bits, which a float would round.
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _readable(text: str) -> str:
    _ = Cut(text).column
    return text


#: The type of a `cuts` setting.
Cuts = Annotated[tuple[Annotated[str, pydantic.AfterValidator(_readable)], ...], OneOrMany]
