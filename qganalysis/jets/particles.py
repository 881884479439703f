"""Lists of particles, one per event or per jet, as flat arrays with offsets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from qganalysis.errors import InputError

Array = NDArray[Any]

FIELDS = {
    "pt": np.float64,
    "eta": np.float64,
    "phi": np.float64,
    "mass": np.float64,
    "charge": np.int8,
    "pid": np.int32,
}


def offsets_of(counts: Array) -> Array:
    """Offsets of consecutive lists with the given lengths."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def gather_lists(offsets: Array, rows: Array) -> tuple[Array, Array]:
    """The new offsets and the flat indices that pick the lists `rows`, in that order."""
    counts = offsets[rows + 1] - offsets[rows]
    gathered = offsets_of(counts)
    return gathered, np.arange(gathered[-1]) + np.repeat(offsets[rows] - gathered[:-1], counts)


def delta_phi(a: Array, b: Array) -> Array:
    """a − b, wrapped into [−π, π]."""
    difference = a - b
    return difference - 2 * np.pi * np.rint(difference / (2 * np.pi))


def cylindrical(px: Array, py: Array, pz: Array) -> tuple[Array, Array, Array]:
    """(pT, η, φ) of a momentum; η is zero where pT is."""
    pt = np.sqrt(px * px + py * py)
    with np.errstate(invalid="ignore"):
        return pt, np.arcsinh(pz / np.where(pt > 0, pt, np.inf)), np.arctan2(py, px)


def invariant_mass(px: Array, py: Array, pz: Array, energy: Array) -> Array:
    """√(E² − p²), and zero where rounding makes the square negative."""
    return np.sqrt(np.maximum(energy**2 - px**2 - py**2 - pz**2, 0))


@dataclass(frozen=True)
class Particles:
    """List `i` holds the entries ``offsets[i]:offsets[i + 1]`` of each array. Momenta are in GeV.

    `pid` is the PDG code, and 0 where it is not known. `extra` holds any further per-particle
    values that a user's own function on the particles needs.
    """

    offsets: Array
    pt: Array
    eta: Array
    phi: Array
    mass: Array
    charge: Array
    pid: Array
    extra: Mapping[str, Array] = field(default_factory=dict)

    @classmethod
    def from_columns(cls, offsets: Array, columns: Mapping[str, Any]) -> "Particles":
        """Build from flat arrays or constants; a standard field that is absent is zero."""
        standard = {
            name: np.full(offsets[-1], values, dtype)
            if np.ndim(values := columns.get(name, 0)) == 0
            else np.ascontiguousarray(values, dtype)
            for name, dtype in FIELDS.items()
        }
        extra = {name: values for name, values in columns.items() if name not in FIELDS}
        return cls(np.asarray(offsets, np.int64), **standard, extra=extra)

    @classmethod
    def from_awkward(cls, lists: ak.Array) -> "Particles":
        """Build from lists of records with at least `pt`, `eta` and `phi`."""
        if not {"pt", "eta", "phi"} <= set(lists.fields) or lists.ndim != 2:
            raise InputError(
                "particles must be one list per event of records with pt, eta and phi; "
                f"got {lists.type}"
            )
        lists = ak.drop_none(lists, axis=1)
        flat = ak.flatten(lists)
        columns = {name: ak.to_numpy(flat[name], allow_missing=False) for name in flat.fields}
        return cls.from_columns(offsets_of(ak.to_numpy(ak.num(lists))), columns)

    @classmethod
    def merge(cls, collections: Sequence["Particles"]) -> "Particles":
        """Join the collections list by list, keeping the extra fields that all of them have."""
        if len(collections) == 1:
            return collections[0]
        offsets = offsets_of(np.sum([c.counts for c in collections], axis=0))
        shared = set.intersection(*(set(c.columns) for c in collections))
        first = collections[0].columns
        merged = {n: np.empty(offsets[-1], first[n].dtype) for n in first if n in shared}
        filled = offsets[:-1].copy()
        for collection in collections:
            shift = np.repeat(filled - collection.offsets[:-1], collection.counts)
            places = np.arange(len(shift)) + shift
            for name, values in merged.items():
                values[places] = collection.columns[name]
            filled += collection.counts
        return cls.from_columns(offsets, merged)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def columns(self) -> dict[str, Array]:
        return {**{name: getattr(self, name) for name in FIELDS}, **self.extra}

    @cached_property
    def counts(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def owner(self) -> Array:
        """For each particle, the index of its list."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def momenta(self) -> tuple[Array, Array, Array, Array]:
        """(px, py, pz, E)."""
        pz = self.pt * np.sinh(self.eta)
        energy = np.sqrt(self.pt**2 + pz**2 + self.mass**2)
        return self.pt * np.cos(self.phi), self.pt * np.sin(self.phi), pz, energy

    def checked(self, origin: str) -> "Particles":
        """These particles, or an error if a momentum is not a finite number."""
        if not all(np.isfinite(v).all() for v in (self.pt, self.eta, self.phi, self.mass)):
            raise InputError(f"{origin} gave a momentum that is not a finite number.")
        return self

    def take(self, offsets: Array, index: Array) -> "Particles":
        """The particles `index`, grouped into new lists by `offsets`."""
        return Particles.from_columns(offsets, {n: v[index] for n, v in self.columns.items()})

    def where(self, mask: Array) -> "Particles":
        """The same lists, with only the particles that pass `mask`."""
        index = np.flatnonzero(mask)
        if len(index) == len(mask):
            return self
        return self.take(np.searchsorted(index, self.offsets), index)

    def sum(self, values: Array) -> Array:
        """The sum of a per-particle quantity over each list."""
        return np.bincount(self.owner, values, len(self)).astype(np.float64, copy=False)

    def hardest(self, mask: Array) -> Array:
        """Per list, the flat index of the hardest particle that passes `mask`, or −1."""
        index = np.flatnonzero(mask)
        owner, pt = self.owner[index], self.pt[index]
        highest = np.zeros(len(self))
        np.maximum.at(highest, owner, pt)
        found = np.full(len(self), -1)
        is_highest = pt == highest[owner]
        found[owner[is_highest]] = index[is_highest]
        return found

    def to_awkward(self, dtype: type = np.float64) -> ak.Array:
        """Lists of records, with floating-point fields as `dtype`."""
        fields = [
            ak.contents.NumpyArray(v.astype(dtype, copy=False) if v.dtype.kind == "f" else v)
            for v in self.columns.values()
        ]
        records = ak.contents.RecordArray(fields, list(self.columns))
        return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(self.offsets), records))


def value_at(values: Array, index: Array) -> Array:
    """``values[index]``, with NaN where the index is −1."""
    return np.append(values, np.nan)[index]
