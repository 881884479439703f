"""From event weights to the weights that a model trains on."""

from dataclasses import replace

import numpy as np

from qganalysis.errors import InputError
from qganalysis.jets.particles import Array
from qganalysis.taggers.data import Examples


def balanced(examples: Examples) -> Examples:
    """Both classes with the same total weight, and a mean weight of one."""
    totals = np.bincount(examples.classes, examples.weights, 2)
    return replace(
        examples, weights=examples.weights / totals[examples.classes] * len(examples) / 2
    )


def positive(examples: Examples, seed: int) -> Examples:
    """Positive weights that give the same distributions as the signed ones (arXiv:2007.11586).

    Each |w| is multiplied by the mean sign of jets like it, learned from the observables.
    Dropping the signs instead would bias the model wherever negative weights gather.
    """
    if (examples.weights >= 0).all():
        return examples
    from sklearn.ensemble import HistGradientBoostingClassifier

    data, weights = examples.data, np.abs(examples.weights)
    features = ("pt", "eta", *data.substructure(examples.rows, vectors=False))
    for value in (0, 1):
        own = examples.classes == value
        negative, size = examples.weights[own] < 0, weights[own]
        chance: Array | float = np.average(negative, weights=size)
        if negative.sum() >= 50:
            x = data.matrix(features, examples.rows[own])
            model = HistGradientBoostingClassifier(
                max_depth=3, min_samples_leaf=100, early_stopping=True, random_state=seed
            )
            chance = model.fit(x, negative, size / size.mean()).predict_proba(x)[:, 1]
        weights[own] = size * np.maximum(1 - 2 * chance, 0)
    return replace(examples, weights=weights)


def with_equal_spectra(examples: Examples) -> Examples:
    """Both classes with one spectrum in (pT, |η|): the one that they have in common."""
    per_axis = int(np.clip(np.sqrt(np.bincount(examples.classes).min() / 200), 1, 8))
    cell = np.zeros(len(examples), int)
    for values, bins in (
        (examples.column("pt"), 3 * per_axis),
        (np.abs(examples.column("eta")), per_axis),
    ):
        edges = np.quantile(values, np.linspace(0, 1, bins + 1)[1:-1])
        cell = cell * bins + np.searchsorted(edges, values)
    factors, overlap = common_spectrum(cell, examples.classes, examples.weights)
    if overlap < 0.2:
        raise InputError(
            f"the classes' pT and η spectra overlap by only {overlap:.0%}, so they cannot be "
            "reweighted to one. Select the same window in both."
        )
    return replace(examples, weights=examples.weights * factors)


def common_spectrum(cell: Array, classes: Array, weights: Array) -> tuple[Array, float]:
    """Per-jet factors that give two classes the same share in each cell, and their overlap.

    The common spectrum is the harmonic mean, for which no factor exceeds two.
    """
    shares = np.maximum(
        [np.bincount(cell, weights * (classes == c), cell.max() + 1) for c in (0, 1)], 0
    )
    shares /= shares.sum(axis=1, keepdims=True)
    factors = np.divide(
        2 * shares[::-1], shares.sum(axis=0), np.zeros_like(shares), where=shares > 0
    )
    return factors[classes, cell], float(shares.min(axis=0).sum())
