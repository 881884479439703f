"""Weighted ROC curves and what follows from them, with errors from resampling events."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from qganalysis.display import Table, shown, with_error
from qganalysis.errors import InputError
from qganalysis.jets.particles import Array

Signal = Literal["quark", "gluon"]
REPLICAS = 100
#: The signal efficiencies at which the curves are given.
EFFICIENCIES = np.arange(1, 101) / 100
WORKING_POINTS = (30, 50, 70, 80, 90)


@shown
@dataclass(frozen=True)
class Performance:
    """A ROC curve, as the background efficiency at each of `EFFICIENCIES`."""

    signal: Signal
    auc: float
    auc_error: float
    background: Array
    background_error: Array
    #: Quark jets pass above these scores, and gluon jets below.
    thresholds: Array
    jets: int

    @property
    def rejection(self) -> Array:
        """1 / ε_background; infinite where no background jet passes."""
        with np.errstate(divide="ignore"):
            return 1 / self.background

    @property
    def relative_error(self) -> Array:
        return self.background_error / np.where(self.background > 0, self.background, np.nan)

    @property
    def significance(self) -> Array:
        """The significance improvement, ε_signal / √ε_background."""
        return EFFICIENCIES * np.sqrt(self.rejection)

    @property
    def auc_text(self) -> str:
        return with_error(self.auc, self.auc_error)

    def __str__(self) -> str:
        return f"AUC {self.auc_text} on {self.jets:,} jets"

    def _details(self) -> list[Table]:
        rows = [
            [
                f"{point}%",
                with_error(self.background[point - 1], self.background_error[point - 1], 4),
                f"{self.thresholds[point - 1]:.4g}",
            ]
            for point in WORKING_POINTS
        ]
        cut = f"Keep scores {'above' if self.signal == 'quark' else 'below'}"
        return [Table("Working points", ["Signal efficiency", "Background efficiency", cut], rows)]

    def describe(self) -> dict[str, Any]:
        rejection, relative = self.rejection, self.relative_error
        # A maximum among poorly measured points would be a fluctuation.
        best = int(np.argmax(np.where(relative < 0.1, self.significance, 0)))
        record: dict[str, Any] = {
            "auc": self.auc,
            "auc_error": self.auc_error,
            "signal": self.signal,
        }
        for point in (50, 30):
            record[f"rejection_{point}"] = rejection[point - 1]
            record[f"rejection_{point}_error"] = rejection[point - 1] * relative[point - 1]
        return record | {
            "test_jets": self.jets,
            "best_significance_improvement": {
                "value": self.significance[best] if relative[best] < 0.1 else None,
                "error": self.significance[best] * relative[best] / 2,
                "signal_efficiency": EFFICIENCIES[best],
            },
            "working_points": [
                {
                    "signal_efficiency": point / 100,
                    "background_efficiency": self.background[point - 1],
                    "background_efficiency_error": self.background_error[point - 1],
                    "keep": "above" if self.signal == "quark" else "below",
                    "threshold": self.thresholds[point - 1],
                }
                for point in WORKING_POINTS
            ],
        }


def evaluate(
    scores: Any,
    labels: Any,
    weights: Any = None,
    events: Any = None,
    signal: Signal = "quark",
    seed: int = 0,
) -> Performance:
    """The performance of `scores`, higher for quarks, on the jets with label 1 (quark) or 0.

    Tied scores pass in proportion, as along a straight piece of the curve. Errors are the spread
    over Poisson resamplings of `events`, so jets of one event move together.
    """
    if len({len(given) for given in (scores, labels, weights, events) if given is not None}) > 1:
        raise InputError("scores, labels, weights and events must each have one entry a jet.")
    labelled = np.isin(np.asarray(labels), (0, 1))
    scores, labels = np.asarray(scores, float)[labelled], np.asarray(labels)[labelled]
    weights = np.ones(len(scores)) if weights is None else np.asarray(weights, float)[labelled]
    events = np.arange(len(scores)) if events is None else np.asarray(events)[labelled]
    if not (np.isfinite(scores).all() and np.isfinite(weights).all()):
        raise InputError("some scores or weights are not finite numbers; leave those jets out.")
    if signal not in ("quark", "gluon"):
        raise InputError(f"the signal is 'quark' or 'gluon', not {signal!r}.")
    if min(weights[labels == 0].sum(), weights[labels == 1].sum()) <= 0:
        raise InputError("a ROC curve needs both classes, each with a positive sum of weights.")
    sign = -1 if signal == "quark" else 1
    levels, level = np.unique(sign * scores, return_inverse=True)
    cell = 2 * level + (labels == (signal == "quark"))
    distinct, event = np.unique(events, return_inverse=True)

    def curve(w: Array) -> tuple[float, Array, Array]:
        sums = np.bincount(cell, w, 2 * len(levels)).reshape(-1, 2)
        background, passed = np.vstack([[0, 0], np.cumsum(sums, axis=0) / sums.sum(axis=0)]).T
        auc = np.trapezoid(passed, background)
        # Negative weights can make the curve double back; its first crossing is taken.
        rising = np.maximum.accumulate(passed)
        at = np.clip(np.searchsorted(rising, EFFICIENCIES - 1e-12), 1, len(levels))
        share = (EFFICIENCIES - passed[at - 1]) / (passed[at] - passed[at - 1])
        between = background[at - 1] + share * (background[at] - background[at - 1])
        return float(auc), np.maximum(between, 0), sign * levels[at - 1]

    auc, background, thresholds = curve(weights)
    rng = np.random.default_rng(seed)
    with np.errstate(invalid="ignore", divide="ignore"):
        replicas = [
            curve(weights * rng.poisson(1, len(distinct))[event])[:2] for _ in range(REPLICAS)
        ]
    auc_error, spread = (
        np.nanstd(values, axis=0, ddof=1) for values in zip(*replicas, strict=True)
    )
    return Performance(signal, auc, float(auc_error), background, spread, thresholds, len(scores))


def efficiency_in_bins(
    passes: Array, x: Array, weights: Array, edges: Array
) -> tuple[Array, Array]:
    """The weighted share of jets that pass in each bin of `x`, and its binomial error."""
    total, passed, squares, passed_squares = (
        np.histogram(x, edges, weights=w)[0]
        for w in (weights, weights * passes, weights**2, weights**2 * passes)
    )
    total = np.where(total > 0, total, np.nan)
    efficiency = passed / total
    variance = passed_squares * (1 - efficiency) ** 2 + (squares - passed_squares) * efficiency**2
    return efficiency, np.sqrt(np.maximum(variance, 0)) / total


def most_like_own_class(scores: Array, classes: Array, weights: Array, share: float) -> Array:
    """Within each true class, the `share` of jets that the tagger finds most like that class."""
    chosen = np.zeros(len(scores), bool)
    for value, sign in ((1, -1), (0, 1)):
        rows = np.flatnonzero(classes == value)
        rows = rows[np.argsort(sign * scores[rows], kind="stable")]
        chosen[rows[: np.argmax(np.cumsum(weights[rows]) >= share * weights[rows].sum()) + 1]] = (
            True
        )
    return chosen
