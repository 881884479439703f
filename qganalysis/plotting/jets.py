"""Figures of jet observables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qganalysis.plotting.style import COLOURS, LINES, axis_labels, band, filled_range, panels, plain


def plot_observables(
    histograms: Mapping[str, Sequence[Any]], labels: Sequence[str], ax: Any = None
) -> Any:
    """One panel per axis label in `labels`; each curve's UHI histograms come in that order."""
    columns = 2 if len(labels) == 4 else min(len(labels), 3)
    figure, axes = panels(ax, -(-len(labels) // columns), columns)
    for k, (panel, label) in enumerate(zip(axes, labels, strict=False)):
        densities = []
        for n, (name, own) in enumerate(histograms.items()):
            edges = np.asarray(own[k].axes[0].edges)
            scale = np.diff(edges) * (own[k].values(flow=True).sum() or 1)
            densities.append(own[k].values() / scale)
            band(
                panel,
                edges,
                densities[-1],
                np.sqrt(own[k].variances()) / scale,
                COLOURS[n % 2 if len(histograms) == 4 else n % 7],
                plain(name),
                LINES[n // 2 % 4],
            )
        x, y = axis_labels(label, "Density")
        panel.set(xlabel=x, ylabel=y, xlim=filled_range(edges, densities), ylim=(0, None))
    for panel in axes[len(labels) :]:
        panel.remove()
    shared_legend(figure, axes[0])
    return figure


def shared_legend(figure: Any, ax: Any, most_columns: int = 4) -> None:
    handles, names = ax.get_legend_handles_labels()
    place = "outside upper center" if figure.get_layout_engine() else "upper center"
    figure.legend(handles, names, loc=place, ncols=min(len(names), most_columns), fontsize="medium")
