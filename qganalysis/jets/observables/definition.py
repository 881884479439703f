"""What an observable is, and what its kernel is given."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar, get_args

import hist
import numpy as np

from qganalysis.errors import InputError, unknown_name
from qganalysis.jets.particles import Array, Particles, delta_phi
from qganalysis.jets.settings import JetSettings

T = TypeVar("T")
Kind = Literal["counting", "learned", "colour", "other", "kinematic"]


@dataclass(frozen=True)
class JetBatch:
    """Many jets at once. Per-constituent arrays are flat, with each jet's hardest first.

    ``jets["pt"]`` is a per-jet column: a kinematic or event-level value, or any observable
    declared earlier.
    """

    constituents: Particles
    columns: Mapping[str, Array]
    settings: JetSettings
    known: frozenset[str]
    definition: dict[str, Any]
    _shared: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.constituents)

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            raise unknown_name("column", name, self.columns)
        return self.columns[name]

    def sum(self, values: Array) -> Array:
        """Sum a per-constituent quantity over each jet."""
        return self.constituents.sum(values)

    def spread(self, values: Array) -> Array:
        """Repeat a per-jet quantity for each of the jet's constituents."""
        return np.repeat(values, self.constituents.counts)

    def shared(self, compute: Callable[["JetBatch"], T]) -> T:
        """``compute(self)``, worked out once however many observables ask for it."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        result: T = self._shared[compute]
        return result

    @cached_property
    def z(self) -> Array:
        """pT / Σ pT."""
        return self.constituents.pt / self.spread(self.sum(self.constituents.pt))

    @cached_property
    def delta_eta(self) -> Array:
        return self.constituents.eta - self.spread(self["eta"])

    @cached_property
    def delta_phi(self) -> Array:
        return delta_phi(self.constituents.phi, self.spread(self["phi"]))

    @cached_property
    def delta_r(self) -> Array:
        """The distance in (η, φ) from the jet axis."""
        return np.sqrt(self.delta_eta**2 + self.delta_phi**2)


@dataclass(frozen=True)
class Observable:
    """A quantity per jet.

    Parameters
    ----------
    name
        The name of its column and its histogram.
    kernel
        Takes a `JetBatch` and returns one value per jet, NaN where a jet has none. With
        ``vector=True`` it returns one value per jet and bin of `axis`. None histograms a column
        that the table already has.
    axis
        A `hist` axis, regular or variable.
    label
        The axis label, in matplotlib's mathtext. For a vector, "x label|y label".
    kind
        Topic fractions are called quark and gluon fractions only for "counting" and "learned"
        observables. "colour" marks those that scale with the colour factors. Taggers do not use
        "kinematic" or "learned" ones unless asked.
    needs
        Which of the constituents' "charge" and "pid" it uses. It is missing for input without.
    version
        Any text that changes whenever the kernel's result would. Runs with observables of your
        own are resumed or skipped only if each has one.
    """

    name: str
    kernel: Callable[[JetBatch], Array] | None
    axis: Any
    label: str = ""
    kind: Kind = "other"
    vector: bool = False
    needs: tuple[str, ...] = ()
    version: str | None = None
    #: For a tagger's score, which events it was trained on.
    trained_on: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*", self.name, re.ASCII):
            raise InputError(f"observable {self.name!r}: use letters, digits and _ in the name.")
        if self.kind not in get_args(Kind):
            raise unknown_name("kind", self.kind, get_args(Kind), f"observable {self.name!r}")

    def evaluate(self, jets: JetBatch) -> Array:
        shape = (len(jets), len(self.axis)) if self.vector else (len(jets),)
        if self.kernel is None:
            return jets[self.name]
        if not jets.known.issuperset(self.needs):
            return np.full(shape, np.nan)
        values = np.ma.asarray(self.kernel(jets))
        if values.shape != shape:
            raise InputError(
                f"observable {self.name!r} returned shape {values.shape} for {len(jets)} jets; "
                f"it must return {shape}. Use jets.sum() to go from constituents to jets."
            )
        if values.mask is not np.ma.nomask:
            return np.ma.filled(values.astype(float), np.nan)
        return values.data.astype(np.int8) if values.dtype == bool else np.asarray(values.data)

    def describe(self) -> dict[str, Any]:
        """What a jet table records, so that later stages need no access to the kernel."""
        edges = np.asarray(self.axis.edges).tolist()
        about = {"label": self.label, "kind": self.kind, "vector": self.vector, "edges": edges}
        return about | ({"trained_on": self.trained_on} if self.trained_on else {})


def observable(
    axis: Any, label: str = "", **options: Any
) -> Callable[[Callable[[JetBatch], Array]], Observable]:
    """Declare a function of a `JetBatch` as an `Observable` of the same name.

    >>> @observable(hist.axis.Regular(50, 0, 1), "$z_2$")
    ... def z_squared(jets):
    ...     return jets.sum(jets.z**2)
    """
    return lambda kernel: Observable(kernel.__name__, kernel, axis, label, **options)


def integers(stop: int) -> Any:
    """An axis with one bin centred on each of 0, 1, … `stop` − 1."""
    return hist.axis.Regular(stop, -0.5, stop - 0.5)


def fractions(bins: int) -> Any:
    """An axis from 0 to 1, and one more bin, since a fraction can be exactly 1."""
    return hist.axis.Regular(bins + 1, 0, 1 + 1 / bins)
