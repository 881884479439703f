"""Histograms of the observables, by weight variation and truth label."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import hist
import numpy as np

from qganalysis.errors import InputError
from qganalysis.jets.particles import Array
from qganalysis.jets.truth import LABELS

Descriptions = Mapping[str, Mapping[str, Any]]


@cache
def _axis(name: str, label: str, edges: tuple[float, ...]) -> Any:
    options: dict[str, Any] = {"name": name, "label": label.partition("|")[0] or name}
    if np.allclose(np.diff(edges), edges[1] - edges[0], rtol=1e-9, atol=0):
        return hist.axis.Regular(len(edges) - 1, edges[0], edges[-1], **options)
    return hist.axis.Variable(edges, **options)


def fill_sums(
    observables: Descriptions, columns: Mapping[str, Array], variations: Mapping[str, Array]
) -> dict[str, Array]:
    """For each observable, Σ w and Σ w² as (2, variations, labels, bins): cheap to send and add.

    Jets with no value are in the underflow bin, so the sum with flow is that of all jets.
    A vector observable has a further axis, of Σ w vᵏ for k = 0, 1, 2.
    """
    weights = np.array([columns["weight"], *variations.values()])
    weights = np.stack([weights, weights**2])
    label = 1 - columns["label"].astype(np.int64)
    sums = {}
    for name, about in observables.items():
        values = columns[name]
        if about["vector"]:
            known, finite = ~np.isnan(values), np.nan_to_num(values).astype(float)
            powers = np.stack([known, finite, finite**2], axis=-1)
            by_label = [
                [
                    np.tensordot(weights[k][:, label == code], powers[label == code] ** (k + 1), 1)
                    for k in (0, 1)
                ]
                for code in range(len(LABELS))
            ]
            sums[name] = np.moveaxis(np.array(by_label), 0, 2)
        else:
            axis = _axis(name, about["label"], tuple(about["edges"]))
            cell = label * axis.extent + np.where(np.isnan(values), 0, axis.index(values) + 1)
            cells = [
                np.bincount(cell, w, len(LABELS) * axis.extent)
                for w in weights.reshape(2 * weights.shape[1], -1)
            ]
            sums[name] = np.array(cells, float).reshape(2, weights.shape[1], len(LABELS), -1)
    return sums


def scaled_sums(sums: Mapping[str, Array], factor: float) -> dict[str, Array]:
    return {name: (array.T * [factor, factor**2]).T for name, array in sums.items()}


def to_histograms(
    observables: Descriptions,
    sums: Mapping[str, Array],
    variations: Iterable[str],
    shifts: Mapping[str, Mapping[str, Array]],
) -> dict[str, hist.Hist[Any]]:
    """Histograms with axes (variation, label, value), and `moment` for a vector observable.

    The variations are the nominal weight, the other weights, and then the `shifts`.
    """
    names = ["nominal", *variations, *shifts]
    if len(set(names)) < len(names):
        raise InputError(
            f"shifts: one has the name of a weight variation; these are {', '.join(names)}."
        )
    categories = (
        hist.axis.StrCategory(names, name="variation", overflow=False),
        hist.axis.StrCategory(list(LABELS), name="label", overflow=False),
    )
    histograms = {}
    for name, about in observables.items():
        moment = [hist.axis.Integer(0, 3, name="moment", flow=False)] * about["vector"]
        axis = _axis(name, about["label"], tuple(about["edges"]))
        histograms[name] = hist.Hist(*categories, axis, *moment, storage=hist.storage.Weight())
        view = histograms[name].view(flow=not moment)
        joined = np.concatenate(
            [sums[name], *(own[name][:, :1] for own in shifts.values())], axis=1
        )
        view.value, view.variance = joined
    return histograms


def per_jet_mean(histogram: Any) -> hist.Hist[Any]:
    """The mean per jet of a vector observable, such as ρ(r); its error is the spread between jets.

    Sum or select over `label` first. A histogram of a scalar is returned as it is.
    """
    if "moment" not in histogram.axes.name:
        return histogram
    total, first, second = np.moveaxis(histogram.values(), -1, 0)
    squared_weights = histogram.view().variance[..., 0]
    mean = hist.Hist(*histogram.axes[:-1], storage=hist.storage.Weight())
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.maximum(second / total - (first / total) ** 2, 0)
        mean.view().value = np.where(total != 0, first / total, 0)
        mean.view().variance = np.where(total != 0, spread * squared_weights / total**2, 0)
    return mean


def for_storage(histograms: Mapping[str, hist.Hist[Any]]) -> dict[str, hist.Hist[Any]]:
    """The histograms of `histograms.root`, by their names there."""
    stored = {}
    for name, histogram in histograms.items():
        every_label: Any = histogram[{"label": sum}]
        stored[name] = per_jet_mean(every_label[{"variation": "nominal"}])
        for label in ("quark", "gluon"):
            stored[f"{name}_{label}"] = per_jet_mean(
                histogram[{"variation": "nominal", "label": label}]
            )
        stored[f"{name}_variations"] = per_jet_mean(every_label)
    return stored
