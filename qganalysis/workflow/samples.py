"""Two mixed samples, as a topic analysis sees them, whether they are histograms or jet tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qganalysis.jets.particles import Array
from qganalysis.topics.counts import Binned
from qganalysis.topics.demixing import Mixtures
from qganalysis.topics.fit import TopicFit
from qganalysis.topics.result import Labelled
from qganalysis.topics.spectrum import Spectrum


@dataclass(frozen=True)
class Measured:
    """A distribution in the two samples, and for their labelled quarks and gluons together."""

    mixtures: Mixtures
    quark: Spectrum | None = None
    gluon: Spectrum | None = None


class SamplePair(Protocol):
    @property
    def names(self) -> tuple[str, str]: ...

    @property
    def observable(self) -> str: ...

    @property
    def kind(self) -> str | None:
        """The observable's kind, where the input says."""

    @property
    def notes(self) -> tuple[str, ...]: ...

    @property
    def gluon_enriched_first(self) -> bool | None:
        """Whether A and B are the wrong way round, where more than the observable can tell."""

    def histograms(self) -> tuple[Binned, Binned]:
        """Of the fitted observable."""

    def by_label(self) -> Mapping[str, tuple[Binned, Binned]] | None:
        """The same for the "quark" and the "gluon" jets of each sample."""

    def within(self, column: str, low: float, high: float) -> "SamplePair": ...

    def variations(self) -> Mapping[str, "SamplePair"]:
        """The same samples under each systematic variation."""

    def error_factors(self, fit: TopicFit) -> Array:
        """By how much correlations between jets widen each κ's error."""

    def distributions(self, fit: TopicFit) -> dict[str, Measured]:
        """The fitted observable and all those to demix."""


def labelled_fractions(pair: SamplePair) -> tuple[Labelled, Labelled] | None:
    by_label = pair.by_label()
    if by_label is None:
        return None
    found = []
    for whole, quarks, gluons in zip(
        pair.histograms(), by_label["quark"], by_label["gluon"], strict=True
    ):
        q, g = quarks.values.sum(), gluons.values.sum()
        if q + g <= 0:
            return None
        error = (
            np.sqrt(g**2 * quarks.variances.sum() + q**2 * gluons.variances.sum()) / (q + g) ** 2
        )
        found.append(Labelled(q / (q + g), error, 1 - (q + g) / whole.values.sum()))
    return found[0], found[1]
