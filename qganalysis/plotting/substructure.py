"""Figures of demixed distributions."""

from typing import Any

import numpy as np

from qganalysis.plotting.labels import axis_labels, plain
from qganalysis.plotting.style import GLUON, QUARK, band, filled_range, legend_above, panels, points
from qganalysis.topics.result import Distributions
from qganalysis.topics.spectrum import Spectrum

_TOPICS = ("Topic 1", "Topic 2")


def _draw(ax: Any, parts: dict[str, Spectrum], names: tuple[str, str]) -> None:
    for name, topic, truth, colour, marker in zip(
        names, ("topic1", "topic2"), ("quark", "gluon"), (QUARK, GLUON), "os", strict=True
    ):
        if topic in parts:
            points(
                ax,
                parts[topic].edges,
                parts[topic].values,
                parts[topic].errors,
                colour,
                plain(name),
                marker,
            )
        if truth in parts:
            band(
                ax,
                parts[truth].edges,
                parts[truth].values,
                parts[truth].errors,
                colour,
                f"Labelled {truth}s",
                "-" if truth == "quark" else "--",
            )


def plot_topics(
    distributions: Distributions, names: tuple[str, str] = _TOPICS, ax: Any = None
) -> Any:
    """Both topics of one distribution, over the labelled quarks and gluons where there are any."""
    figure, (ax,) = panels(ax)
    a, b = distributions.a, distributions.b
    span = filled_range(a.edges, [a.values, b.values])
    shown = int(((a.edges >= span[0]) & (a.edges <= span[1])).sum())
    _draw(
        ax, {part: s.rebinned(1 + shown // 80) for part, s in distributions.present.items()}, names
    )
    x, y = axis_labels(a.label)
    ax.axhline(0, color="grey", linewidth=0.8)
    ax.set(xlabel=x, ylabel=y, xlim=span)
    legend_above(ax)
    return figure


def plot_modification(
    ratios: Distributions,
    label: str = "PbPb / pp",
    names: tuple[str, str] = _TOPICS,
    ax: Any = None,
) -> Any:
    """Each topic's ratio between two systems, over that of the labelled quarks and gluons."""
    figure, (ax,) = panels(ax)
    _draw(ax, ratios.present, names)
    x, y = axis_labels(ratios.a.label, "Jets")
    edges = ratios.a.edges
    good = np.flatnonzero(ratios.a.errors < 0.3 * np.abs(ratios.a.values))
    known = np.concatenate(
        [s.values[s.errors < 0.3 * np.abs(s.values)] for s in ratios.present.values()]
        + [np.array([0.9, 1.1])]
    )
    margin = 0.12 * np.ptp(known)
    ax.axhline(1, color="grey", linewidth=0.8)
    ax.set(
        xlabel=x,
        ylabel=f"{y}: {plain(label)}",
        ylim=(max(known.min() - margin, 0), min(known.max() + margin, 6)),
    )
    ax.set_xlim(edges[[good[0], good[-1] + 1]] if len(good) else edges[[0, -1]])
    legend_above(ax)
    return figure
