"""Figures of jet observables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qganalysis.plotting.labels import axis_labels
from qganalysis.plotting.style import Key, band, filled_range, looks, panels, shared_legend


def plot_observables(
    histograms: Mapping[Key, Sequence[Any]], labels: Sequence[str], ax: Any = None
) -> Any:
    """One panel per axis label in `labels`; each curve's UHI histograms come in that order."""
    columns = 2 if len(labels) == 4 else min(len(labels), 3)
    figure, axes = panels(ax, -(-len(labels) // columns), columns)
    for k, (panel, label) in enumerate(zip(axes, labels, strict=False)):
        densities = []
        for own, look in zip(histograms.values(), looks(histograms), strict=True):
            edges = np.asarray(own[k].axes[0].edges)
            scale = np.diff(edges) * (own[k].values(flow=True).sum() or 1)
            densities.append(own[k].values() / scale)
            band(panel, edges, densities[-1], np.sqrt(own[k].variances()) / scale, **look)
        x, y = axis_labels(label, "Density")
        panel.set(xlabel=x, ylabel=y, xlim=filled_range(edges, densities), ylim=(0, None))
    for panel in axes[len(labels) :]:
        panel.remove()
    shared_legend(figure, axes[0])
    return figure
