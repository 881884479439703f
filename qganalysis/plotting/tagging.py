"""Figures of taggers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qganalysis.plotting.curves import plot_roc, plot_significance
from qganalysis.plotting.labels import axis_labels, plain
from qganalysis.plotting.style import (
    GLUON,
    LINES,
    QUARK,
    Album,
    band,
    legend_above,
    panels,
    shared_legend,
)
from qganalysis.taggers.matrix import Matrix
from qganalysis.taggers.metrics import (
    efficiency_in_bins,
    most_like_own_class,
)
from qganalysis.taggers.settings import FEATURE_SETS
from qganalysis.taggers.training import Training

_CLASSES = ((1, "Quark", QUARK), (0, "Gluon", GLUON))


def _density(
    ax: Any, x: Any, weights: Any, edges: Any, colour: str, label: str, line: str = "-"
) -> None:
    sums, squares = (np.histogram(x, edges, weights=w)[0] for w in (weights, weights**2))
    scale = weights.sum() * np.diff(edges)
    band(ax, edges, sums / scale, np.sqrt(squares) / scale, colour, label, line)


def _class_names(training: Training) -> list[tuple[int, str, str]]:
    if training.tagger.settings.classes == "labels":
        return [(value, f"{name} jets", colour) for value, name, colour in _CLASSES]
    return [(1, "First sample", QUARK), (0, "Second sample", GLUON)]


def plot_scores(training: Training, ax: Any = None) -> Any:
    """The score of each class's held-out jets."""
    figure, (ax,) = panels(ax)
    test = training.test
    for value, name, colour in _class_names(training):
        own = test.classes == value
        _density(
            ax,
            training.scores[own],
            test.weights[own],
            np.linspace(0, 1, 41),
            colour,
            name,
            LINES[1 - value],
        )
    ax.set(
        xlabel=f"{training.tagger.settings.model} score",
        ylabel="Density",
        xlim=(0, 1),
        ylim=(0, None),
    )
    legend_above(ax)
    return figure


def plot_efficiency(training: Training, ax: Any = None) -> Any:
    """Against pT, the share of each class that passes the cut with 50% signal efficiency
    overall.
    """
    figure, (ax,) = panels(ax)
    test, result = training.test, training.performance
    threshold, above = result.thresholds[49], result.signal == "quark"
    passes = training.scores >= threshold if above else training.scores <= threshold
    pt = test.column("pt")
    edges = np.unique(np.quantile(pt, np.linspace(0, 1, int(np.clip(len(pt) / 500, 2, 10)) + 1)))
    for value, name, colour in _class_names(training):
        own = test.classes == value
        efficiency, error = efficiency_in_bins(passes[own], pt[own], test.weights[own], edges)
        ax.errorbar(
            (edges[1:] + edges[:-1]) / 2,
            efficiency,
            error,
            np.diff(edges) / 2,
            "os"[value],
            color=colour,
            label=name,
        )
    ax.set(
        xlabel="Jet $p_T$ [GeV]",
        ylabel=f"Share with score {'above' if above else 'below'} {threshold:.3f}",
        ylim=(0, 1),
    )
    legend_above(ax)
    return figure


def plot_sculpting(trainings: Mapping[str, Training], share: float = 0.3, ax: Any = None) -> Any:
    """The six classic observables for all jets of a class, and for its most typical `share`.

    This is Fig. 5 of arXiv:1812.09223.
    """
    figure, axes = panels(ax, 2, 3)
    first = next(iter(trainings.values()))
    chosen = {
        n: most_like_own_class(t.scores, t.test.classes, t.test.weights, share)
        for n, t in trainings.items()
    }
    for panel, name in zip(axes, FEATURE_SETS["full"], strict=True):
        x = first.test.column(name)
        top = np.quantile(x, 0.998)
        edges = (
            np.arange(-0.5, top + 2, 1 + top // 40)
            if x.dtype.kind == "i"
            else np.linspace(0, top, 31)
        )
        for value, title, colour in _class_names(first):
            own = first.test.classes == value
            _density(panel, x[own], first.test.weights[own], edges, colour, title)
            for k, (tagger, training) in enumerate(trainings.items(), 1):
                rows = chosen[tagger] & (training.test.classes == value)
                label = f"their most typical {share:.0%} ({plain(tagger)})"
                _density(
                    panel,
                    training.test.column(name)[rows],
                    training.test.weights[rows],
                    edges,
                    colour,
                    label,
                    LINES[k % 4],
                )
        label = axis_labels(first.test.data.about["observables"][name]["label"])[0]
        panel.set(xlabel=label, ylabel="Density", xlim=edges[[0, -1]], ylim=(0, None))
    shared_legend(figure, axes[0], 2)
    return figure


def plot_importance(
    importance: Mapping[str, float], label: str = "Importance", ax: Any = None
) -> Any:
    """The fifteen inputs that matter most."""
    figure, (ax,) = panels(ax)
    names = sorted(importance, key=importance.__getitem__)[-15:]
    ax.barh([plain(name) for name in names], [importance[name] for name in names], color=QUARK)
    ax.tick_params(axis="y", which="both", left=False, right=False)
    ax.set(xlabel=f"{label}, relative to the largest", xlim=(0, 1.05))
    return figure


def plot_matrix(matrix: Matrix, ax: Any = None) -> Any:
    """AUC for each pair of training and test sample."""
    figure, (ax,) = panels(ax)
    auc, names = matrix.auc, [plain(name) for name in matrix.names]
    image = ax.imshow(auc, cmap="cividis", aspect="auto")
    for (row, column), value in np.ndenumerate(auc):
        colour = "white" if image.norm(value) < 0.55 else "black"
        ax.text(
            column,
            row,
            f"{value:.3f}\n± {matrix.auc_error[row, column]:.3f}",
            ha="center",
            va="center",
            color=colour,
            size=min(12, 55 / len(names)),
        )
    ax.set_xticks(range(len(names)), names, rotation=25 * (max(map(len, names)) * len(names) > 36))
    ax.set_yticks(range(len(names)), names)
    ax.tick_params(which="both", length=0)
    ax.set(xlabel="Tested on", ylabel="Trained on")
    figure.colorbar(image, ax=ax, label="AUC")
    return figure


def draw_training(training: Training, album: Album) -> None:
    model = training.tagger.settings.model
    curves = {model: training.performance, "n_pf": training.baseline}
    names = None
    if training.tagger.settings.classes == "samples":
        order = 1 if training.performance.signal == "quark" else -1
        names = [name for _, name, _ in _class_names(training)][::order]
    album.add("roc", plot_roc, curves, names)
    album.add("significance", plot_significance, curves, names)
    album.add("scores", plot_scores, training)
    album.add("efficiency", plot_efficiency, training)
    album.add("sculpting", plot_sculpting, {model: training})
    if "importance" in training.report:
        album.add(
            "importance",
            plot_importance,
            training.report["importance"],
            "Gini importance" if model == "bdt" else "Total gain",
        )
