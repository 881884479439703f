"""Two samples given as jet tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from qganalysis.errors import InputError
from qganalysis.io.table import JetTable
from qganalysis.jets.particles import Array
from qganalysis.jets.truth import GLUON, QUARK
from qganalysis.topics.counts import Binned
from qganalysis.topics.demixing import MAX_BINS, Mixtures
from qganalysis.topics.fit import TopicFit
from qganalysis.topics.spectrum import Spectrum
from qganalysis.workflow.event_statistics import means_and_covariance, one_hot
from qganalysis.workflow.samples import Measured
from qganalysis.workflow.spectra import equalise_pt
from qganalysis.workflow.table_loading import (
    VARIED,
    Columns,
    Learned,
    descriptions,
    load_sample,
    rows_of,
)
from qganalysis.workflow.topic_settings import TopicSettings

_FIT_BINS = 50


@dataclass(frozen=True)
class TablePair:
    tables: Sequence[JetTable]
    #: Each sample's columns; its weight variations are among them, under `VARIED` + name.
    samples: tuple[Columns, Columns]
    names: tuple[str, str]
    observable: str
    #: The description of the fitted observable, and then of each to demix.
    about: Mapping[str, Mapping[str, Any]]
    settings: TopicSettings
    notes: tuple[str, ...] = ()
    learned: Learned | None = None
    shifted: Mapping[str, "TablePair"] = field(default_factory=dict)

    @classmethod
    def open(
        cls,
        tables: Sequence[JetTable],
        settings: TopicSettings,
        learned: Learned | None = None,
        also: Sequence[str] = (),
    ) -> "TablePair":
        """`also` are further columns to load."""
        observable = settings.observable or "n_pf"
        about = descriptions(tables, observable, settings, learned)
        wanted = [*(name for name in about if learned is None or name != observable), *also]
        wanted += [settings.bins[0]] if settings.bins else []
        loaded = [
            load_sample(table, wanted, [observable, *also], settings, learned) for table in tables
        ]
        folders = [table.folder.resolve() for table in tables]
        choices = ([f.name for f in folders], [f.parent.name for f in folders], ["A", "B"])
        first, second = next(names for names in choices if names[0] != names[1])
        notes = tuple(
            f"{name}: {note}"
            for name, (_, own) in zip((first, second), loaded, strict=True)
            for note in own
        )
        cuts = [{*table.cuts, *table.summary["settings"]["cuts"]} for table in tables]
        if differing := sorted(cuts[0] ^ cuts[1]):
            notes += (
                f"only one sample has the cuts {', '.join(differing)}; "
                "the fit is sound only if they leave the jets' substructure alone",
            )
        pair = cls(
            tables,
            (loaded[0][0], loaded[1][0]),
            (first, second),
            observable,
            about,
            settings,
            notes,
            learned,
        )._checked()
        shifts = dict.fromkeys(
            name for table in tables for name in table.shifts if settings.systematics
        )
        alike = settings.model_copy(update={"systematics": False, "reweight": pair._reweighting})
        shifted = {
            name: cls.open([t.shifts.get(name, t) for t in tables], alike, learned, also)
            for name in shifts
        }
        return replace(pair, shifted=shifted)

    @property
    def _reweighting(self) -> str:
        return "always" if any("reweighted" in note for note in self.notes) else "never"

    def _checked(self) -> "TablePair":
        for name, own in zip(self.names, self.samples, strict=True):
            if not np.isfinite(own[self.observable]).any():
                raise InputError(
                    f"{name}: no jet is left that has a value of "
                    f"{self.observable}. Check the cuts and bins."
                )
        pt, weights = ([own[name] for own in self.samples] for name in ("pt", "weight"))
        factors, note = equalise_pt(pt, weights, self.settings.reweight)
        a, b = (
            {
                name: v * factor if name == "weight" or name.startswith(VARIED) else v
                for name, v in own.items()
            }
            for own, factor in zip(self.samples, factors, strict=True)
        )
        return replace(self, samples=(a, b), notes=(*self.notes, note) if note else self.notes)

    def variations(self) -> dict[str, "TablePair"]:
        """A variation that only one sample has leaves the other as it is."""
        found = dict(self.shifted)
        for key in dict.fromkeys(
            key for own in self.samples for key in own if key.startswith(VARIED)
        ):
            a, b = ({**own, "weight": own.get(key, own["weight"])} for own in self.samples)
            found[key.removeprefix(VARIED)] = replace(self, samples=(a, b))
        same_bins = self.settings.model_copy(update={"edges": tuple(self.edges)})
        return {name: replace(pair, settings=same_bins) for name, pair in found.items()}

    @property
    def kind(self) -> str | None:
        return self.about[self.observable]["kind"]

    @property
    def gluon_enriched_first(self) -> bool | None:
        """By the multiplicity, since a score learned from A and B favours A whichever that is."""
        a, b = (np.average(own["n_pf"], weights=own["weight"]) for own in self.samples)
        return bool(a > b)

    @cached_property
    def edges(self) -> Array:
        if self.settings.edges:
            return np.array(self.settings.edges)
        return automatic_edges(
            np.concatenate([own[self.observable] for own in self.samples]), self.kind
        )

    def histograms(self, label: int | None = None) -> tuple[Binned, Binned]:
        a, b = (
            fill(
                own[self.observable],
                own["weight"] * (1 if label is None else own["label"] == label),
                self.edges,
                self.about[self.observable]["label"],
            )
            for own in self.samples
        )
        return a, b

    def by_label(self) -> dict[str, tuple[Binned, Binned]] | None:
        if not all((own["label"] >= 0).any() for own in self.samples):
            return None
        return {"quark": self.histograms(QUARK), "gluon": self.histograms(GLUON)}

    def within(self, column: str, low: float, high: float) -> "TablePair":
        a, b = (rows_of(own, (own[column] >= low) & (own[column] < high)) for own in self.samples)
        try:
            shifted = {name: pair.within(column, low, high) for name, pair in self.shifted.items()}
            return replace(self, samples=(a, b), notes=(), shifted=shifted)._checked()
        except InputError as error:
            raise InputError(f"{column} from {low:g} to {high:g}: {error}") from None

    @cached_property
    def events(self) -> list[Array]:
        """Each jet's event, numbered over both samples."""
        numbers = np.unique(
            np.concatenate([own["event"] for own in self.samples]), return_inverse=True
        )[1]
        return np.split(numbers, [len(self.samples[0]["event"])])

    def error_factors(self, fit: TopicFit) -> Array:
        edges = fit.counts.samples[0].edges
        by_event = self.mixtures(
            [one_hot(own[self.observable], edges) for own in self.samples], edges, fit
        )[1]
        slopes = (fit.influence[:, :, :-1] - fit.influence[:, :, -1:]).reshape(2, -1)
        by_jet = slopes @ Mixtures.of(*fit.counts.samples).covariance @ slopes.T
        # Only the part of the posterior's variance that comes from the data is affected.
        assert fit.kappas is not None
        return np.sqrt(
            np.maximum(1 + np.diag(by_event - by_jet) / fit.kappas.draws.var(axis=0), 0.5)
        )

    def mixtures(
        self, quantities: Sequence[Any], edges: Array, fit: TopicFit, label: str = ""
    ) -> tuple[Mixtures, Array]:
        """The means of per-jet `quantities`, and the covariance of the two κ over the same
        events.
        """
        influence = fit.influence if fit.kappas else np.zeros((2, *fit.counts.unit.shape))
        joined = []
        for k, (own, values) in enumerate(zip(self.samples, quantities, strict=True)):
            in_bins = one_hot(own[self.observable], fit.counts.samples[0].edges)
            joined.append(
                sparse.hstack(
                    [values, in_bins @ (influence[:, k, :-1] - influence[:, k, -1:]).T], "csr"
                )
            )
        means, covariance = means_and_covariance(
            joined, [own["weight"] for own in self.samples], self.events
        )
        bins = len(edges) - 1
        to_bins = np.kron(np.eye(2), np.eye(bins, bins + 2))
        to_kappa = np.tile(np.eye(2, bins + 2, bins), 2)
        found = Mixtures(
            edges,
            (to_bins @ means).reshape(2, -1),
            to_bins @ covariance @ to_bins.T,
            label,
            to_kappa @ covariance @ to_bins.T,
        )
        return found, to_kappa @ covariance @ to_kappa.T

    def distributions(self, fit: TopicFit) -> dict[str, Measured]:
        found = {}
        for name, about in self.about.items():
            values = [own[name] for own in self.samples]
            if any(np.isnan(v).all() or (about["vector"] and np.isnan(v).any()) for v in values):
                if self.settings.demix is None:
                    continue
                raise InputError(f"demix {name}: these jets have no values of it.")
            if name == self.observable:
                edges = fit.counts.samples[0].edges
            else:
                edges = (
                    np.array(about["edges"])
                    if "edges" in about
                    else automatic_edges(np.concatenate(values), None)
                )
            if len(edges) > MAX_BINS or (about["vector"] and len(edges) - 1 != values[0].shape[1]):
                raise InputError(f"demix {name}: it cannot be given {len(edges) - 1:,} bins.")
            quantities = [
                sparse.csr_array(v * np.diff(edges)) if about["vector"] else one_hot(v, edges)
                for v in values
            ]
            truth = [
                self.labelled(quantities, edges, label, about["label"]) for label in (QUARK, GLUON)
            ]
            found[name] = Measured(self.mixtures(quantities, edges, fit, about["label"])[0], *truth)
        return found

    def labelled(
        self, quantities: Sequence[Any], edges: Array, label: int, title: str
    ) -> Spectrum | None:
        """Both samples' jets of one label, with each sample counted by its effective size."""
        weights = np.concatenate(
            [(own["label"] == label) * effective(own["weight"]) for own in self.samples]
        )
        if weights.sum() <= 0:
            return None
        means, covariance = means_and_covariance(
            [sparse.vstack(quantities, "csr")], [weights], [np.concatenate(self.events)]
        )
        widths = np.diff(edges)
        return Spectrum(edges, means / widths, covariance / np.outer(widths, widths), title)


def effective(weights: Array) -> Array:
    """The weights, scaled to sum to their effective number."""
    return weights * weights.sum() / (weights @ weights)


def fill(values: Array, weights: Array, edges: Array, label: str = "") -> Binned:
    """A histogram whose flow bin has every jet that is outside it or has no value."""
    bins = np.searchsorted(edges, values, "right") - 1
    bins[bins < 0] = len(edges) - 1
    sums, squares = (np.bincount(bins, w, len(edges)) for w in (weights, weights**2))
    return Binned(edges, sums, squares, label)


def automatic_edges(values: Array, kind: str | None) -> Array:
    """A bin per value for counts; otherwise even bins, for a score even in its log-odds."""
    values = values[np.isfinite(values)]
    if (values == np.round(values)).all() and np.ptp(values) < MAX_BINS - 1:
        return np.arange(values.min() - 0.5, values.max() + 1)
    low, high = np.quantile(values, [1e-4, 1 - 1e-4])
    if low == high:
        raise InputError(
            "the observable has one value for nearly all jets, so it cannot separate them."
        )
    if kind == "learned" and low > 0 and high < 1:
        return expit(np.linspace(logit(low), logit(high) + 1e-9, _FIT_BINS + 1))
    return np.linspace(low, high + 1e-9 * (high - low), _FIT_BINS + 1)
