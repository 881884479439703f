"""Demixing any distribution with fitted κ (Eqs. 2.3, 4.3 and 4.6 of arXiv:2211.15785)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from qganalysis.errors import InputError
from qganalysis.jets.particles import Array
from qganalysis.topics.counts import Binned, require_same_bins
from qganalysis.topics.kappas import Kappas
from qganalysis.topics.spectrum import Spectrum

#: The covariance grows as the square of this.
MAX_BINS = 2000


@dataclass(frozen=True)
class Mixtures:
    """One distribution in samples A and B, per jet and per bin."""

    edges: Array
    #: (2, bins).
    values: Array
    #: Of A's bins followed by B's.
    covariance: Array
    label: str = ""
    #: The covariance of (κ_AB, κ_BA) with those bins, where they share jets with the fit.
    with_kappa: Array | None = None

    @classmethod
    def of(cls, a: Any, b: Any, per_jet: bool = False) -> "Mixtures":
        """From two histograms of jets, or with `per_jet` two per-jet densities such as ρ(r)."""
        first, second = Binned.of(a, "A"), Binned.of(b, "B")
        require_same_bins(first, second)
        spectra = [spectrum_of(sample, per_jet) for sample in (first, second)]
        widths = np.diff(first.edges)
        return cls(
            first.edges,
            np.array([spectrum.values * widths for spectrum in spectra]),
            block_diag(*(spectrum.covariance * np.outer(widths, widths) for spectrum in spectra)),
            first.label,
        )

    def sample(self, which: int) -> Spectrum:
        bins, widths = len(self.edges) - 1, np.diff(self.edges)
        own = slice(which * bins, (which + 1) * bins)
        covariance = self.covariance[own, own] / np.outer(widths, widths)
        return Spectrum(self.edges, self.values[which] / widths, covariance, self.label)

    def as_fitted(self, influence: Array) -> "Mixtures":
        """These being the very histograms that gave κ, with their correlation to it."""
        # The flow bin's share is one minus the others.
        slopes = (influence[:, :, :-1] - influence[:, :, -1:]).reshape(2, -1)
        return replace(self, with_kappa=slopes @ self.covariance)


def spectrum_of(histogram: Binned, per_jet: bool = False) -> Spectrum:
    """A histogram over its number of jets, flow included; or with `per_jet`, as it stands."""
    if len(histogram.edges) - 1 > MAX_BINS:
        raise InputError(
            f"{len(histogram.edges) - 1:,} bins is over the limit of "
            f"{MAX_BINS:,} for demixing; rebin first."
        )
    values, variances = histogram.values, histogram.variances
    if per_jet:
        return Spectrum(histogram.edges, values[:-1], np.diag(variances[:-1]), histogram.label)
    if values.sum() <= 0:
        raise InputError(f"a histogram's weights sum to {values.sum():g}; it must be positive.")
    shares = values / values.sum()
    jacobian = (
        (np.eye(len(values)) - shares[:, None])[:-1]
        / values.sum()
        / np.diff(histogram.edges)[:, None]
    )
    return Spectrum(
        histogram.edges,
        shares[:-1] / np.diff(histogram.edges),
        (jacobian * variances) @ jacobian.T,
        histogram.label,
    )


def demix_mixtures(kappas: Kappas, mixtures: Mixtures) -> tuple[Spectrum, Spectrum]:
    """Topic 1, (pA − κ_AB pB) / (1 − κ_AB), and topic 2, with A and B exchanged.

    A topic is pA + m (pA − pB) with m = κ / (1 − κ). Its covariance has the samples' own, the
    posterior of m, and the correlation between the two.
    """
    bins, widths = len(mixtures.edges) - 1, np.diff(mixtures.edges)
    topics = []
    for own, kappa in enumerate(kappas.central):
        multiple = kappa / (1 - kappa)
        difference = mixtures.values[own] - mixtures.values[1 - own]
        weights = np.kron([1 + multiple, -multiple][:: 1 - 2 * own], np.eye(bins))
        draws = np.minimum(kappas.draws[:, own], 0.999)
        variance = np.mean((draws / (1 - draws) - multiple) ** 2)
        covariance = weights @ mixtures.covariance @ weights.T
        cross = np.zeros(bins)
        if mixtures.with_kappa is not None and variance > 0:
            cross = weights @ mixtures.with_kappa[own] / (1 - kappa) ** 2
            # The histograms cannot explain more than all of κ's variance; sampling noise may say
            # so.
            explained = cross @ np.linalg.lstsq(covariance, cross, rcond=1e-12)[0]
            cross *= np.sqrt(min(1, variance / max(explained, 1e-300)))
        covariance = covariance + variance * np.outer(difference, difference)
        covariance += np.outer(cross, difference) + np.outer(difference, cross)
        values = mixtures.values[own] + multiple * difference
        topics.append(
            Spectrum(
                mixtures.edges,
                values / widths,
                covariance / np.outer(widths, widths),
                mixtures.label,
            )
        )
    return topics[0], topics[1]
