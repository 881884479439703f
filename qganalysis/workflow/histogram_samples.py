"""Two samples given as histograms."""

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import hist
import numpy as np

from qganalysis.errors import InputError, unknown_name
from qganalysis.io.histogram_files import read_histogram, split_address
from qganalysis.jets.observables import BUILTIN
from qganalysis.jets.particles import Array
from qganalysis.topics.counts import Binned, require_same_bins
from qganalysis.topics.demixing import Mixtures, spectrum_of
from qganalysis.topics.fit import TopicFit
from qganalysis.topics.label_check import pooled
from qganalysis.topics.spectrum import merging
from qganalysis.workflow.samples import Measured
from qganalysis.workflow.topic_settings import Distribution, TopicSettings

_BUILTIN = {observable.name: observable for observable in BUILTIN}


def load_histogram(source: Any) -> Any:
    """A histogram from `FILE:NAME`, from UHI's dictionary form, or as it is given."""
    if isinstance(source, str | PathLike):
        return read_histogram(fspath(source))
    return hist.Hist(source) if isinstance(source, dict) else source


def binned(source: Any, name: str) -> Binned:
    return Binned.of(
        load_histogram(source), fspath(source) if isinstance(source, str | PathLike) else name
    )


@dataclass(frozen=True)
class HistogramPair:
    #: Under "all", and under "quark" and "gluon" where the files have those too.
    loaded: Mapping[str, tuple[Any, Any]]
    sources: tuple[str, str]
    names: tuple[str, str]
    observable: str
    demix: Mapping[str, Distribution]
    label: str
    #: For two-dimensional histograms, the axis that is binned in, and the range taken of it.
    slice_of: tuple[str, float, float] | None = None
    notes: tuple[str, ...] = ()
    gluon_enriched_first: bool | None = None

    @classmethod
    def open(cls, a: Any, b: Any, settings: TopicSettings) -> "HistogramPair":
        for key in ("cuts", "edges"):
            if getattr(settings, key):
                raise InputError(f"{key} needs jet tables, but A and B are histograms.")
        loaded = {"all": (load_histogram(a), load_histogram(b))}
        sources = names = ("A", "B")
        observable = (
            getattr(loaded["all"][0].axes[-1], "name", "")
            if hasattr(loaded["all"][0], "axes")
            else ""
        )
        if isinstance(a, str | PathLike) and isinstance(b, str | PathLike):
            sources = fspath(a), fspath(b)
            (file_a, name_a), (file_b, name_b) = map(split_address, sources)
            loaded |= _truth_beside(sources)
            names = name_a, name_b
            (above_a, leaf_a), (above_b, leaf_b) = map(posixpath.split, names)
            if leaf_a == leaf_b:
                observable = leaf_a
                # The samples are called after whatever tells them apart.
                choices = (
                    (above_a, above_b),
                    (Path(file_a.name).stem, Path(file_b.name).stem),
                    (file_a.resolve().parent.name, file_b.resolve().parent.name),
                )
                names = next((pair for pair in choices if pair[0] != pair[1]), ("A", "B"))
        if (
            observable in _BUILTIN
            and settings.observable not in (None, observable)
            and not settings.learning
        ):
            raise InputError(
                f"the histograms are of {observable}, "
                f"not {settings.observable}. Choose one with FILE:NAME."
            )
        observable = settings.observable or (
            "x" if observable in ("", "xaxis", "yaxis") else observable
        )
        if settings.learning:
            raise InputError("a learned observable needs jet tables, but A and B are histograms.")
        if observable in _BUILTIN and _BUILTIN[observable].vector:
            raise InputError(
                f"{observable} is a vector per jet: it can be demixed, but not fitted."
            )
        demix = {
            name: _completed(name, given, sources) for name, given in (settings.demix or {}).items()
        }
        whole = settings.bins and (settings.bins[0], settings.bins[1][0], settings.bins[1][-1])
        return cls(loaded, sources, names, observable, demix, settings.label, whole)

    @property
    def kind(self) -> str | None:
        if self.observable in _BUILTIN:
            return _BUILTIN[self.observable].kind
        edges = self.histograms()[0].edges
        return "counting" if edges[0] >= -0.5 and np.allclose(edges % 1, 0.5) else None

    def histograms(self, label: str = "all") -> tuple[Binned, Binned]:
        a, b = (
            Binned.of(self._projected(h, n), n)
            for h, n in zip(self.loaded[label], self.sources, strict=True)
        )
        require_same_bins(a, b, " and ".join(self.sources))
        known = _BUILTIN[self.observable].label if self.observable in _BUILTIN else self.observable
        return replace(a, label=self.label or a.label or known), b

    def by_label(self) -> dict[str, tuple[Binned, Binned]] | None:
        # A pure sample has an empty histogram for one label, and a fraction needs no more.
        with suppress(KeyError, InputError):
            return {label: self.histograms(label) for label in ("quark", "gluon")}
        return None

    def within(self, column: str, low: float, high: float) -> "HistogramPair":
        return replace(self, slice_of=(column, low, high), demix={})

    def variations(self) -> dict[str, "HistogramPair"]:
        return {}

    def error_factors(self, fit: TopicFit) -> Array:
        return np.ones(2)

    def distributions(self, fit: TopicFit) -> dict[str, Measured]:
        mixtures = Mixtures.of(*fit.counts.samples)
        totals = [pooled(both) for both in (self.by_label() or {}).values()]
        truth = [
            replace(spectrum_of(h.merged(_places(h.edges, mixtures.edges))), label=mixtures.label)
            for h in totals
        ]
        found = {
            self.observable: Measured(
                mixtures.as_fitted(fit.influence) if fit.kappas else mixtures, *truth
            )
        }
        for name, given in self.demix.items():
            found[name] = measured(given, name, fit.counts.samples)
        return found

    def _projected(self, histogram: Any, name: str) -> Any:
        if self.slice_of is None:
            return histogram
        column, low, high = self.slice_of
        if len(getattr(histogram, "axes", ())) != 2:
            raise InputError(
                f"{name}: bins need jet tables, or 2-D histograms with an axis {column!r}."
            )
        histogram = hist.Hist(histogram)
        if column not in histogram.axes.name:
            raise unknown_name("axis", column, histogram.axes.name, name)
        cuts = _places(histogram.axes[column].edges, np.array([low, high]))
        return histogram[{column: slice(int(cuts[0]), int(cuts[1]), sum)}]


def _completed(name: str, given: Distribution, sources: tuple[str, str]) -> Distribution:
    """A bare name stands for the histogram of that name beside each sample's own."""
    if given.a is not None and given.b is not None:
        return given
    beside = [
        f"{file}:{posixpath.join(posixpath.dirname(fitted), name)}"
        for file, fitted in (split_address(s) for s in sources if s not in ("A", "B"))
    ]
    if len(set(beside)) < 2:
        raise InputError(
            f"demix {name}: A and B are not in files or directories of their own, so name both "
            f'histograms: --set "demix={{{name}: {{a: FILE:NAME, b: FILE:NAME}}}}".'
        )
    found: dict[str, Any] = {"a": read_histogram(beside[0]), "b": read_histogram(beside[1])}
    with suppress(InputError):
        # Each label from the sample that has the more of it.
        found |= {
            label: binned(f"{address}_{label}", name)
            for label, address in zip(("quark", "gluon"), beside, strict=True)
        }
    return given.model_copy(update=found)


def measured(given: Distribution, name: str, fitted: Sequence[Binned] = ()) -> Measured:
    """A distribution from its histograms. One named after a built-in vector is per jet."""
    builtin = _BUILTIN.get(name)
    per_jet = given.per_jet or (
        "per_jet" not in given.model_fields_set and builtin is not None and builtin.vector
    )
    a, b = binned(given.a, f"{name} in A"), binned(given.b, f"{name} in B")
    label = given.label or (builtin.label if builtin else a.label or name)
    if fitted and not per_jet and _lacks_jets(given, name, (a, b), fitted):
        a, b = (own.among(whole) for own, whole in zip((a, b), fitted, strict=True))
        return Measured(replace(Mixtures.of(a, b), label=label))
    quark, gluon = (
        None if source is None else replace(spectrum_of(binned(source, name), per_jet), label=label)
        for source in (given.quark, given.gluon)
    )
    return Measured(replace(Mixtures.of(a, b, per_jet), label=label), quark, gluon)


def _lacks_jets(
    given: Distribution, name: str, histograms: Sequence[Binned], fitted: Sequence[Binned]
) -> bool:
    """Demixing a histogram over its own sum is wrong if quarks and gluons fill it unequally."""
    shares = np.array(
        [h.values.sum() / f.values.sum() for h, f in zip(histograms, fitted, strict=True)]
    )
    could_be_part = shares.min() > 0.2 and shares.max() < 1.001
    holds = f"demix {name}: its sums are {shares[0]:.1%} and {shares[1]:.1%} of the fitted ones"
    if given.complete is None and could_be_part and shares.min() < 0.999:
        raise InputError(
            f"{holds}. If its histograms have the same weights but lack some jets, say so with "
            f"--set demix.{name}.complete=false. If they hold every jet, set that to true."
        )
    if given.complete is False and shares.max() >= 1.001:
        raise InputError(f"{holds}, so they cannot be a part of those.")
    return given.complete is False


def _places(edges: Array, wanted: Array) -> Array:
    return np.searchsorted(edges, merging(edges, wanted.tolist())[0])


def _truth_beside(sources: tuple[str, str]) -> dict[str, tuple[Any, Any]]:
    """NAME_quark and NAME_gluon, as `process` writes them, or the same with _truth."""
    for ending in ("", "_truth"):
        with suppress(InputError):
            return {
                label: (
                    read_histogram(f"{sources[0]}_{label}{ending}"),
                    read_histogram(f"{sources[1]}_{label}{ending}"),
                )
                for label in ("quark", "gluon")
            }
    return {}
