"""Jets as taggers take them: columns, and constituents with no padding."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np

from qganalysis.errors import InputError, unknown_name
from qganalysis.jets.particles import FIELDS, Array, offsets_of

#: The order of the last axis of padded constituents.
PADDED_FIELDS = tuple(FIELDS)


@dataclass(frozen=True)
class JetData:
    columns: Mapping[str, Array]
    #: Flat arrays in the table's own compact types, 21 bytes a constituent; hardest first.
    constituents: Mapping[str, Array]
    offsets: Array
    #: The jet `definition` and the `observables`' descriptions, where they are known.
    about: Mapping[str, Any]

    @classmethod
    def of(cls, batches: Iterable[ak.Array], about: Mapping[str, Any]) -> "JetData":
        """Join arrays of jets, one at a time, so that memory peaks little above the result."""
        columns: dict[str, list[Array]] = {}
        constituents: dict[str, list[Array]] = {}
        counts = []
        for jets in batches:
            for name in jets.fields:
                if name == "constituents":
                    counts.append(ak.to_numpy(ak.num(jets[name])))
                    flat = ak.flatten(jets[name])
                    for field in PADDED_FIELDS:
                        values = ak.to_numpy(flat[field])
                        kind = np.float32 if values.dtype.kind == "f" else values.dtype
                        constituents.setdefault(field, []).append(np.array(values, kind))
                elif name not in ("dataset", "variations"):
                    values = ak.to_numpy(jets[name])
                    columns.setdefault(name, []).append(
                        np.array(
                            np.ma.filled(values, np.nan) if np.ma.is_masked(values) else values
                        )
                    )
        joined = [
            {name: np.concatenate(parts.pop(name)) for name in list(parts)}
            for parts in (columns, constituents)
        ]
        return cls(
            joined[0], joined[1], offsets_of(np.concatenate(counts or [np.zeros(0, int)])), about
        )

    def __len__(self) -> int:
        return len(self["pt"])

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            raise unknown_name("column", name, self.columns, "these jets")
        return self.columns[name]

    def counts(self, rows: Array) -> Array:
        if not self.constituents:
            raise InputError("this model needs the jets' constituents, which these jets lack.")
        return self.offsets[rows + 1] - self.offsets[rows]

    def matrix(self, features: Sequence[str], rows: Array) -> Array:
        """(jets, inputs) in single precision. A vector observable gives one input per bin."""
        return np.column_stack([self[name][rows].astype(np.float32) for name in features])

    def require_finite(self, features: Sequence[str], rows: Array) -> None:
        """NaN means a missing value in an observable; it has no meaning in a constituent."""
        for name in features:
            if count := (np.abs(self[name][rows]) > np.finfo(np.float32).max).sum():
                raise InputError(
                    f"{name} is infinite for {count:,} jets. Mend its definition, or cut on it."
                )
        for field, values in self.constituents.items():
            if not np.isfinite(values).all():
                raise InputError(
                    f"a constituent's {field} is not a finite number. Remove that jet."
                )

    def complete_matrix(self, features: Sequence[str], rows: Array) -> Array:
        """`matrix`, for models that cannot take a missing value."""
        for name in features:
            if missing := np.isnan(self[name][rows]).sum():
                raise InputError(
                    f"{name} is missing for {missing:,} jets, which this model cannot take. "
                    f"Leave it out, cut on it, or use xgboost."
                )
        return self.matrix(features, rows)

    def input_names(self, features: Sequence[str]) -> list[str]:
        return [
            name if self[name].ndim == 1 else f"{name}[{k}]"
            for name in features
            for k in range(1 if self[name].ndim == 1 else self[name].shape[1])
        ]

    def substructure(self, rows: Array, vectors: bool) -> tuple[str, ...]:
        """The observables that describe the inside of a jet, and that vary among `rows`."""
        names = []
        for name, about in self.about["observables"].items():
            if about["kind"] not in ("kinematic", "learned") and (vectors or not about["vector"]):
                values = self[name][rows]
                if np.fmax.reduce(values, axis=None) > np.fmin.reduce(values, axis=None):
                    names.append(name)
        return tuple(names)

    def padded(self, rows: Array) -> Array:
        """(jets, constituents, `PADDED_FIELDS`), as long as the longest of `rows`, zero-padded."""
        counts = self.counts(rows)
        real = np.arange(counts.max()) < counts[:, None]
        index = (self.offsets[rows, None] + np.arange(real.shape[1])) * real
        padded = np.empty((*real.shape, len(PADDED_FIELDS)), np.float32)
        for k, field in enumerate(PADDED_FIELDS):
            padded[:, :, k] = self.constituents[field][index]
        padded[~real] = 0
        return padded


@dataclass(frozen=True)
class Examples:
    """Some of the jets, with their classes (1 is quark-like) and weights."""

    data: JetData
    rows: Array
    classes: Array
    weights: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Array) -> "Examples":
        return Examples(self.data, self.rows[which], self.classes[which], self.weights[which])

    def column(self, name: str) -> Array:
        return self.data[name][self.rows]


def leading_pairs(data: JetData, rows: Array) -> tuple[Array, Array]:
    """The rows of the leading and the second jet of each row's event; −1 where there is none."""
    found = []
    for rank in (0, 1):
        candidates = np.flatnonzero(data["rank"] == rank)
        candidates = np.append(candidates[np.argsort(data["event"][candidates])], -1)
        at = candidates[np.searchsorted(data["event"][candidates[:-1]], data["event"][rows])]
        found.append(np.where((at >= 0) & (data["event"][at] == data["event"][rows]), at, -1))
    return found[0], found[1]
