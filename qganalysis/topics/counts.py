"""From two histograms, weighted or not, to the Poisson counts that the likelihoods take."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from qganalysis.errors import InputError
from qganalysis.jets.particles import Array

MAX_BINS = 1_000_000
#: Finer binnings are merged for the fit, which then costs the same however fine they are.
FIT_BINS = 128
#: The effective entries over which a bin's typical weight is estimated.
POOLED_ENTRIES = 200


@dataclass(frozen=True)
class Binned:
    """A one-dimensional histogram. `values` and `variances` end with the sum of its flow bins."""

    edges: Array
    values: Array
    variances: Array
    label: str = ""

    @classmethod
    def of(cls, histogram: Any, name: str) -> "Binned":
        """From any object that follows the UHI plotting protocol."""
        if isinstance(histogram, Binned):
            return histogram
        if not hasattr(histogram, "axes") or len(histogram.axes) != 1:
            raise InputError(f"{name}: not a one-dimensional histogram. Project it on one axis.")
        axis = histogram.axes[0]
        if len(axis) > MAX_BINS:
            raise InputError(f"{name}: {len(axis):,} bins is over the limit of {MAX_BINS:,}.")
        if getattr(histogram, "kind", "COUNT") != "COUNT":
            raise InputError(f"{name}: a profile of means, not a histogram of jets.")
        edges = _edges(axis, name)
        variances = histogram.variances()
        if variances is None:
            raise InputError(
                f"{name}: filled with weights, but without their variances. "
                "Fill it with hist.storage.Weight(), or call Sumw2 in ROOT."
            )
        values, variances = np.asarray(histogram.values(), float), np.asarray(variances, float)
        try:
            flow = histogram.values(flow=True).sum(), histogram.variances(flow=True).sum()
        except TypeError:  # The protocol itself has no flow bins.
            flow = values.sum(), variances.sum()
        for what, array in (("value", values), ("variance", variances), ("flow bin", flow)):
            if not np.isfinite(array).all():
                at = int(np.argmin(np.isfinite(array)))
                where = f" from {edges[at]:g} to {edges[at + 1]:g}" if what != "flow bin" else ""
                raise InputError(f"{name}: the {what}{where} is NaN or infinite. Fill it again.")
        if (variances < 0).any():
            raise InputError(f"{name}: a variance is negative.")
        if not values.any():
            raise InputError(f"{name}: the histogram is empty. Check the selection that filled it.")
        rest = [
            max(total - a.sum(), 0) if a is variances else total - a.sum()
            for total, a in zip(flow, (values, variances), strict=True)
        ]
        label = getattr(axis, "label", "") or ""
        label = "" if label in ("xaxis", "Axis 0") else label
        return cls(edges, np.append(values, rest[0]), np.append(variances, rest[1]), label)

    def among(self, whole: "Binned") -> "Binned":
        """With the jets of `whole` that this lacks added to its flow."""
        values, variances = self.values.copy(), self.variances.copy()
        values[-1] += whole.values.sum() - values.sum()
        variances[-1] += max(whole.variances.sum() - variances.sum(), 0)
        return Binned(self.edges, values, variances, self.label)

    def merged(self, cuts: Array) -> "Binned":
        """With only the edges `cuts`, as indices; what lies outside them joins the flow."""

        def merge(array: Array) -> Array:
            outside = array[: cuts[0]].sum() + array[cuts[-1] :].sum()
            return np.append(np.add.reduceat(array[: cuts[-1]], cuts[:-1]), outside)

        return Binned(self.edges[cuts], merge(self.values), merge(self.variances), self.label)


def _edges(axis: Any, name: str) -> Array:
    bins = list(axis)
    if all(isinstance(entry, int | np.integer) for entry in bins) and (np.diff(bins) == 1).all():
        return np.append(bins, bins[-1] + 1) - 0.5
    if not all(isinstance(entry, tuple | list | np.ndarray) for entry in bins):
        raise InputError(f"{name}: its axis has categories, not ordered bins.")
    edges = np.array([bins[0][0], *(entry[1] for entry in bins)], float)
    if not np.isfinite(edges).all() or (np.diff(edges) <= 0).any():
        raise InputError(f"{name}: its bin edges must be finite and rising.")
    return edges


def require_same_bins(a: Binned, b: Binned, names: str = "A and B") -> None:
    tolerance = 1e-4 * np.diff(a.edges).min()
    if len(a.edges) != len(b.edges) or not np.allclose(a.edges, b.edges, rtol=0, atol=tolerance):
        first, second = (
            f"{len(h.edges) - 1} bins from {h.edges[0]:g} to {h.edges[-1]:g}" for h in (a, b)
        )
        raise InputError(
            f"{names} have different bin edges: {first}, and {second}. Fill both alike."
        )


@dataclass(frozen=True)
class Counts:
    """Samples A and B, along the first axis, in the bins where κ is sought."""

    samples: tuple[Binned, Binned]
    #: The bins of `samples` that the fit uses.
    fitted: Array
    #: Σw² / Σw around each bin, flow included: what one effective entry weighs.
    unit: Array

    @cached_property
    def totals(self) -> Array:
        """Each sample's sum of weights over all its jets."""
        return np.array([sample.values.sum() for sample in self.samples])

    @cached_property
    def everywhere(self) -> Array:
        """Effective entries in every bin, flow included. A negative bin counts as empty."""
        return np.maximum([sample.values for sample in self.samples], 0) / self.unit

    @cached_property
    def n(self) -> Array:
        return np.ascontiguousarray(self.everywhere[:, self.fitted])

    @cached_property
    def exposure(self) -> Array:
        """The effective entries that a bin would have if it held the whole sample."""
        return np.ascontiguousarray(self.totals[:, None] / self.unit[:, self.fitted])

    @property
    def low(self) -> Array:
        return self.samples[0].edges[self.fitted]

    @property
    def high(self) -> Array:
        return self.samples[0].edges[self.fitted + 1]

    @cached_property
    def pooled(self) -> Array:
        """The even mixture of the two samples over the fitted bins."""
        mixture = (self.n / self.exposure).sum(axis=0)
        return mixture / mixture.sum()

    @cached_property
    def direction(self) -> int:
        """+1 if A is enriched at low values, and −1 if at high ones."""
        shares = self.n / self.exposure
        ranks = (shares @ np.cumsum(self.pooled) - shares @ self.pooled / 2) / shares.sum(axis=1)
        return 1 if ranks[0] <= ranks[1] else -1

    def standardised(self, x: Array) -> Array:
        centred = x - self.pooled @ x
        return centred / np.sqrt(self.pooled @ centred**2)

    def normalised(self, expected: Array, rng: np.random.Generator) -> Array:
        """Each sample's share of jets in every bin, for draws of the fitted bins' entries.

        `expected` is (draws, 2, fitted bins). The other bins are drawn from their own counts.
        """
        entries = np.zeros((len(expected), *self.unit.shape))
        others = np.setdiff1d(np.flatnonzero(self.everywhere.any(axis=0)), self.fitted)
        entries[:, :, others] = rng.gamma(
            self.everywhere[:, others], size=(len(expected), 2, len(others))
        )
        entries[:, :, self.fitted] = expected
        # The clipped negative bins still belong to the normalisation.
        weights = entries * self.unit + np.minimum([s.values for s in self.samples], 0)
        return entries * self.unit / weights.sum(axis=2, keepdims=True)


def normal_scores(shares: Array) -> Array:
    """The standard normal quantile at the middle of each bin."""
    return ndtri(np.clip(np.cumsum(shares) - shares / 2, 1e-12, 1 - 1e-12))


def prepare(a: Binned, b: Binned, window: tuple[float, float] | None) -> Counts:
    """Counts for the bins whose centres lie in `window`."""
    require_same_bins(a, b)
    for name, sample in (("A", a), ("B", b)):
        if sample.values.sum() <= 0:
            raise InputError(
                f"the weights of {name} sum to {sample.values.sum():g}; it must be positive."
            )
        if ((sample.values[:-1] != 0) & (sample.variances[:-1] == 0)).any():
            raise InputError(f"{name} has filled bins with no error. Give every bin its error.")
    low, high = window or (-np.inf, np.inf)
    cuts = _fit_edges(a, b, low, high)
    a, b = a.merged(cuts), b.merged(cuts)
    centres = (a.edges[1:] + a.edges[:-1]) / 2
    inside = (centres >= low) & (centres <= high)
    filled = inside & ((a.values > 0) | (b.values > 0))[:-1]
    if filled.sum() < 2 or not all((sample.values[:-1][inside] > 0).any() for sample in (a, b)):
        where = (
            f" between {low:g} and {high:g}; they span {a.edges[0]:g} to {a.edges[-1]:g}"
            if window
            else ""
        )
        raise InputError(f"A and B need entries in at least two bins{where}.")
    first, last = np.flatnonzero(filled)[[0, -1]]
    counts = Counts((a, b), np.arange(first, last + 1), np.array([_unit(a), _unit(b)]))
    for name, sample, entries in zip("AB", (a, b), counts.everywhere.sum(axis=1), strict=True):
        if entries < 20:
            raise InputError(
                f"{name} has "
                f"{sample.values.sum() ** 2 / sample.variances.sum():.3g} effective entries, "
                "too few to fit. If it is normalised, its errors must be scaled with it."
            )
    return counts


def _fit_edges(a: Binned, b: Binned, low: float, high: float) -> Array:
    """The edges to keep: empty ends go, and bins beyond `FIT_BINS` merge, most in the bulk."""
    shares = np.mean([np.abs(s.values[:-1]) / np.abs(s.values[:-1]).sum() for s in (a, b)], axis=0)
    first, last = np.flatnonzero(shares)[[0, -1]]
    cuts = np.arange(first, last + 2)
    if last - first < FIT_BINS:
        return cuts
    scores = normal_scores(shares[first : last + 1])
    group = np.floor((scores - scores[0]) / np.ptp(scores) * (FIT_BINS - 8))
    centres = (a.edges[cuts[1:]] + a.edges[cuts[:-1]]) / 2
    side = (centres >= low).astype(int) + (centres > high)
    return cuts[np.flatnonzero(np.r_[True, (np.diff(group) != 0) | (np.diff(side) != 0), True])]


def _unit(sample: Binned) -> Array:
    """Σw² / Σw, over the fewest neighbours that hold `POOLED_ENTRIES` effective entries."""
    values, variances = (np.r_[0, np.cumsum(a[:-1])] for a in (sample.values, sample.variances))
    bins = np.arange(len(values) - 1)
    overall = sample.variances.sum() / sample.values.sum()
    unit = np.full(len(bins) + 1, overall)
    for reach in bins[::-1]:
        low, high = np.maximum(bins - reach, 0), np.minimum(bins + reach + 1, len(bins))
        total, variance = values[high] - values[low], variances[high] - variances[low]
        enough = (total > 0) & (variance > 0) & (total**2 >= POOLED_ENTRIES * variance)
        unit[:-1][enough] = variance[enough] / total[enough]
    if (
        sample.values[-1] > 0
        and sample.values[-1] ** 2 >= POOLED_ENTRIES * sample.variances[-1] > 0
    ):
        unit[-1] = sample.variances[-1] / sample.values[-1]
    return unit
