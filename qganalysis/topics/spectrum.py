"""A binned per-jet distribution with its full covariance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import hist
import numpy as np

from qganalysis.display import Table, shown
from qganalysis.errors import InputError
from qganalysis.jets.particles import Array


def merging(edges: Array, coarser: int | Sequence[float]) -> tuple[Array, Array]:
    """New edges, and the 0/1 matrix that adds old bins into new ones.

    `coarser` is the new edges, each of which must be an old one, or how many bins to join.
    """
    if isinstance(coarser, int):
        if coarser < 1:
            raise InputError(f"cannot join {coarser} bins.")
        cuts = np.append(np.arange(0, len(edges) - 1, coarser), len(edges) - 1)
    else:
        wanted = np.asarray(coarser, float)
        cuts = np.abs(edges[:, None] - wanted).argmin(axis=0)
        astray = np.abs(edges[cuts] - wanted) > 1e-4 * np.diff(edges).min()
        if astray.any():
            raise InputError(
                f"cannot rebin at {wanted[astray][0]:g}: "
                f"the nearest edge is {edges[cuts][astray][0]:g}."
            )
        if len(cuts) < 2 or (np.diff(cuts) <= 0).any():
            raise InputError("to rebin, give at least two rising edges.")
    bins = np.arange(len(edges) - 1)
    return edges[cuts], ((bins >= cuts[:-1, None]) & (bins < cuts[1:, None])).astype(float)


@shown
@dataclass(frozen=True)
class Spectrum:
    """`values` are per jet and per unit of x, unless `is_ratio`."""

    edges: Array
    values: Array
    covariance: Array
    #: "x label|y label", in mathtext.
    label: str = ""
    is_ratio: bool = False

    @property
    def errors(self) -> Array:
        return np.sqrt(np.maximum(np.diag(self.covariance), 0))

    @property
    def widths(self) -> Array:
        return np.diff(self.edges)

    def rebinned(self, coarser: int | Sequence[float]) -> "Spectrum":
        """On coarser bins: new edges, or how many bins to join."""
        if self.is_ratio:
            raise InputError("ratios do not add: rebin the two distributions, and then divide.")
        edges, matrix = merging(self.edges, coarser)
        matrix = matrix * self.widths / np.diff(edges)[:, None]
        return replace(
            self,
            edges=edges,
            values=matrix @ self.values,
            covariance=matrix @ self.covariance @ matrix.T,
        )

    def normalised(self) -> "Spectrum":
        """With unit area, as for the jets that have a value in these bins."""
        area = self.widths @ self.values
        jacobian = (np.eye(len(self.values)) - np.outer(self.values / area, self.widths)) / area
        return replace(
            self, values=self.values / area, covariance=jacobian @ self.covariance @ jacobian.T
        )

    def __truediv__(self, other: "Spectrum") -> "Spectrum":
        """The ratio to an independent spectrum; NaN where that is within three errors of zero.

        There the ratio's error has no meaning, since the denominator could have either sign.
        """
        if self.edges.shape != other.edges.shape or not np.allclose(self.edges, other.edges):
            raise InputError(
                "the two distributions have different bins; rebin them to the same edges."
            )
        inverse = 1 / np.where(other.values > 3 * other.errors, other.values, np.nan)
        ratio = self.values * inverse
        covariance = (self.covariance + other.covariance * np.outer(ratio, ratio)) * np.outer(
            inverse, inverse
        )
        return Spectrum(self.edges, ratio, covariance, self.label, is_ratio=True)

    def to_hist(self) -> hist.Hist[Any]:
        """With the diagonal of the covariance as its variances."""
        axis = hist.axis.Variable(self.edges, name="x", label=self.label.partition("|")[0])
        histogram = hist.Hist(axis, storage=hist.storage.Weight())
        histogram.view().value, histogram.view().variance = self.values, self.errors**2
        return histogram

    def __str__(self) -> str:
        return str(table_of({"ratio" if self.is_ratio else "per jet and unit": self}))

    def describe(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "edges": self.edges,
            "values": self.values,
            "covariance": self.covariance,
        }

    @classmethod
    def from_description(cls, stored: dict[str, Any]) -> "Spectrum":
        arrays = (np.array(stored[key], float) for key in ("edges", "values", "covariance"))
        edges, values, covariance = arrays
        return cls(edges, values, covariance, stored["label"])


def table_of(spectra: Mapping[str, Spectrum]) -> Table:
    """Spectra that share their bins, side by side, without the bins where all are empty."""
    first = next(iter(spectra.values()))
    columns = [(own.values, own.errors) for own in spectra.values()]
    rows = [
        [f"{low:g}–{high:g}", *(f"{values[k]:.4g} ± {errors[k]:.2g}" for values, errors in columns)]
        for k, (low, high) in enumerate(pairwise(first.edges))
        if any(np.nan_to_num(values[k]) for values, _ in columns)
    ]
    return Table(first.label, ["bin", *spectra], rows)
