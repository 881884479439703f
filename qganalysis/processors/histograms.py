"""Histograms of the observables, by weight variation and truth label."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import hist
import numpy as np

from qganalysis.jets.particles import Array
from qganalysis.jets.truth import LABELS


@cache
def _axis(name: str, label: str, edges: tuple[float, ...]) -> Any:
    options: dict[str, Any] = {"name": name, "label": label.partition("|")[0] or name}
    if np.allclose(np.diff(edges), edges[1] - edges[0], rtol=1e-9, atol=0):
        return hist.axis.Regular(len(edges) - 1, edges[0], edges[-1], **options)
    return hist.axis.Variable(edges, **options)


def fill_histograms(
    observables: Mapping[str, Mapping[str, Any]],
    columns: Mapping[str, Array],
    variations: Mapping[str, Array],
) -> dict[str, hist.Hist]:
    """One histogram per described observable, with axes (variation, label, value).

    Jets with no value are in the underflow bin, so the sum with flow is that of all jets.
    A vector observable has a further axis, `moment`, of Σ w vᵏ for k = 0, 1, 2: sums can be
    added across chunks, and `per_jet_mean` turns them into means.
    """
    weights = {"nominal": columns["weight"], **variations}
    categories = (
        hist.axis.StrCategory(list(weights), name="variation", overflow=False),
        hist.axis.StrCategory(list(LABELS), name="label", overflow=False),
    )
    label = 1 - columns["label"].astype(np.int64)
    histograms = {}
    for name, about in observables.items():
        axis = _axis(name, about["label"], tuple(about["edges"]))
        values = columns[name]
        if about["vector"]:
            moment = hist.axis.Integer(0, 3, name="moment", flow=False)
            histogram = hist.Hist(*categories, axis, moment, storage=hist.storage.Weight())
            powers = np.nan_to_num(values.astype(float))[:, :, None] ** np.arange(3)
            powers *= ~np.isnan(values)[:, :, None]
            view = histogram.view()
            for k in range(len(LABELS)):
                mine = label == k
                w = np.array([weight[mine] for weight in weights.values()])
                view.value[:, k] = np.tensordot(w, powers[mine], 1)
                view.variance[:, k] = np.tensordot(w**2, powers[mine] ** 2, 1)
        else:
            histogram = hist.Hist(*categories, axis, storage=hist.storage.Weight())
            view = histogram.view(flow=True)
            cell = label * axis.extent + np.where(np.isnan(values), 0, axis.index(values) + 1)
            for k, weight in enumerate(weights.values()):
                view.value[k].flat = np.bincount(cell, weight, view[k].size)
                view.variance[k].flat = np.bincount(cell, weight**2, view[k].size)
        histograms[name] = histogram
    return histograms


def per_jet_mean(histogram: hist.Hist) -> hist.Hist:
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


def for_storage(histograms: Mapping[str, hist.Hist]) -> dict[str, hist.Hist]:
    """The histograms of `histograms.root`, by their names there."""
    stored = {}
    for name, histogram in histograms.items():
        every_label = histogram[{"label": sum}]
        stored[name] = per_jet_mean(every_label[{"variation": "nominal"}])
        for label in ("quark", "gluon"):
            stored[f"{name}_{label}"] = per_jet_mean(
                histogram[{"variation": "nominal", "label": label}]
            )
        stored[f"{name}_variations"] = per_jet_mean(every_label)
    return stored
