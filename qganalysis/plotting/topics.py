"""Figures of a topic fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qganalysis.jets.particles import Array
from qganalysis.plotting.labels import axis_labels, plain
from qganalysis.plotting.style import (
    COLOURS,
    SAMPLE_A,
    SAMPLE_B,
    Album,
    legend_above,
    panels,
    points,
)
from qganalysis.plotting.substructure import plot_topics
from qganalysis.topics.estimate import poisson_deviance
from qganalysis.topics.fit import TopicFit
from qganalysis.topics.kappas import Interval
from qganalysis.topics.result import TopicResult

_KAPPAS = (r"$\kappa_{AB}$", r"$\kappa_{BA}$")
_SAMPLE_COLOURS = (SAMPLE_A, SAMPLE_B)


def _fitted_edges(fit: TopicFit) -> Array:
    return np.append(fit.counts.low, fit.counts.high[-1])


def _x_label(result: TopicResult) -> str:
    return axis_labels(result.fit.counts.samples[0].label)[0]


def plot_inputs(result: TopicResult, ax: Any = None) -> Any:
    """The two samples with the best fit, and each bin's pull (its signed root deviance)."""
    figure, (top, bottom) = panels(ax, 2, heights=(3, 1), sharex=True)
    counts, expected, edges = (
        result.fit.counts,
        result.fit.goodness.expected,
        _fitted_edges(result.fit),
    )
    pulls = np.sign(counts.n - expected) * np.sqrt(poisson_deviance(counts.n, expected))
    for k, (sample, colour) in enumerate(zip(counts.samples, _SAMPLE_COLOURS, strict=True)):
        scale = counts.totals[k] * np.diff(sample.edges)
        name = f"{'AB'[k]}: {plain(result.names[k])}"
        points(
            top,
            sample.edges,
            sample.values[:-1] / scale,
            np.sqrt(sample.variances[:-1]) / scale,
            colour,
            name,
            "os"[k],
        )
        top.stairs(
            expected[k] / counts.exposure[k] / np.diff(edges),
            edges,
            baseline=None,
            color=colour,
            linewidth=1.2,
            label="Fit",
        )
        bottom.plot((edges[1:] + edges[:-1]) / 2, pulls[k], "os"[k], color=colour, markersize=3)
    goodness = result.fit.goodness
    top.set(ylabel="Density per jet", yscale="log", xlim=counts.samples[0].edges[[0, -1]])
    legend_above(
        top, title=f"Deviance {goodness.deviance:.1f} for {goodness.ndf:.0f} degrees of freedom"
    )
    bottom.axhspan(-2, 2, color="grey", alpha=0.15, linewidth=0)
    limit = max(3.5, 1.15 * np.abs(pulls).max())
    bottom.set(xlabel=_x_label(result), ylabel="Pull", ylim=(-limit, limit))
    return figure


def plot_ratios(result: TopicResult, ax: Any = None) -> Any:
    """A / B and B / A, with posterior draws of the fitted ratio and of κ."""
    figure, axes = panels(ax, 1, 2)
    fit = result.fit
    counts, edges = fit.counts, _fitted_edges(fit)
    all_edges, centres = counts.samples[0].edges, (edges[1:] + edges[:-1]) / 2
    shares = np.array(
        [s.values[:-1] / total for s, total in zip(counts.samples, counts.totals, strict=True)]
    )
    errors = np.array(
        [
            np.sqrt(s.variances[:-1]) / total
            for s, total in zip(counts.samples, counts.totals, strict=True)
        ]
    )
    best = fit.goodness.expected / counts.exposure
    for k, panel in enumerate(axes):
        below = np.where(shares[1 - k] > 0, shares[1 - k], np.nan)
        ratio = shares[k] / below
        error = np.hypot(errors[k], ratio * errors[1 - k]) / below
        points(panel, all_edges, ratio, error, "black", "Data")
        with np.errstate(divide="ignore", invalid="ignore"):
            if fit.estimate is not None and fit.estimate.chains:
                draws = fit.estimate.shares[:60, :, counts.fitted]
                lines = panel.plot(
                    centres,
                    (draws[:, k] / draws[:, 1 - k]).T,
                    color=COLOURS[1],
                    alpha=0.2,
                    linewidth=0.7,
                )
                lines[0].set(label="Posterior draws", alpha=0.8)
            else:
                panel.plot(
                    centres,
                    best[k] / best[1 - k],
                    color=COLOURS[1],
                    label="Best monotone fit"
                    if fit.settings.method != "skewnormal"
                    else "Best fit",
                )
        if fit.kappas is not None:
            kappa = fit.kappas.intervals[k]
            at = edges[-1] if (counts.direction > 0) == (k == 0) else edges[0]
            panel.axhspan(
                *kappa.interval_68,
                color=COLOURS[0],
                alpha=0.25,
                linewidth=0,
                label=f"{_KAPPAS[k]} = {kappa}" + " (upper bound only)" * fit.upper_bound_only[k],
            )
            panel.plot(
                np.full(150, at),
                fit.kappas.draws[:150, k],
                "_",
                color=COLOURS[0],
                alpha=0.3,
                markersize=14,
            )
        measured = np.append(ratio[error < 0.2 * np.abs(ratio)], 1)
        low, high = measured.min(), measured.max()
        floor = min(low, fit.kappas.intervals[k].interval_95[0]) if fit.kappas else low
        panel.axhline(1, color="grey", linewidth=0.8)
        margin = 0.15 * (high - floor) + 0.02
        panel.set(
            xlabel=_x_label(result),
            ylabel=("$p_A / p_B$", "$p_B / p_A$")[k],
            xlim=all_edges[[0, -1]],
            ylim=(max(floor - margin, 0), high + margin),
        )
        legend_above(panel, 1)
    return figure


def plot_chains(result: TopicResult, ax: Any = None) -> Any:
    """For each independent ensemble, the median and 68% range of κ over its walkers."""
    figure, axes = panels(ax, 2, heights=(1, 1), sharex=True)
    assert result.fit.estimate is not None
    chains = result.fit.estimate.chains[0]
    for k, panel in enumerate(axes):
        low, median, high = np.quantile(chains.watched[..., k], [0.16, 0.5, 0.84], axis=2)
        for ensemble, colour in enumerate(COLOURS[: median.shape[1]]):
            panel.plot(
                chains.steps,
                median[:, ensemble],
                color=colour,
                linewidth=1,
                label=f"Ensemble {ensemble + 1}",
            )
            panel.fill_between(
                chains.steps,
                low[:, ensemble],
                high[:, ensemble],
                color=colour,
                alpha=0.13,
                linewidth=0,
            )
        panel.axvspan(0, chains.burn_in, color="grey", alpha=0.15, linewidth=0, label="Burn-in")
        panel.set(ylabel=_KAPPAS[k], xlim=(0, chains.steps[-1]))
    legend_above(
        axes[0],
        3,
        title=rf"$\hat{{R}}$ = {chains.rhat:.3f}, effective sample size {chains.ess:.0f}",
    )
    axes[1].set_xlabel("Step")
    return figure


def _intervals(
    ax: Any,
    x: Sequence[float],
    found: Sequence[Interval],
    colour: str,
    marker: str,
    label: str | None,
) -> None:
    ax.vlines(x, *np.array([i.interval_95 for i in found]).T, color=colour, linewidth=1)
    ax.vlines(x, *np.array([i.interval_68 for i in found]).T, color=colour, linewidth=3.5)
    ax.plot(x, [i.value for i in found], marker, color=colour, markersize=8, label=label)


def _fraction_axis(ax: Any, quark: bool) -> None:
    ax.set(ylabel="Quark fraction" if quark else "Fraction of topic 1", ylim=(0, 1.02))
    legend_above(ax, title="Bars: 68% and 95% intervals")


def plot_fractions(results: TopicResult | dict[str, TopicResult], ax: Any = None) -> Any:
    """Each sample's fraction beside the labelled one: for one result's methods, or for
    several results.
    """
    figure, (ax,) = panels(ax)
    if isinstance(results, TopicResult):
        first, quark = results, results.caveat is None
        fits = {results.fit.settings.method: results.fit, **results.cross_checks}
        found = {name: fit.kappas.fractions for name, fit in fits.items() if fit.kappas}
        ax.set_xlabel("Method")
        found |= {"as quarks": results.parton_kappas.fractions} if results.parton_kappas else {}
    else:
        first, quark = (
            next(iter(results.values())),
            all(r.quark_fractions for r in results.values()),
        )
        found = {name: r.quark_fractions or r.kappas.fractions for name, r in results.items()}
    for k, colour in enumerate(_SAMPLE_COLOURS):
        _intervals(
            ax,
            np.arange(len(found)).tolist(),
            [pair[k] for pair in found.values()],
            colour,
            "os"[k],
            plain(first.names[k]),
        )
        if first.labelled:
            ax.axhline(
                first.labelled[k].value,
                color=colour,
                linestyle="--",
                linewidth=1.3,
                label="Labelled quark fraction",
            )
    ax.set_xticks(range(len(found)), [plain(name) for name in found])
    ax.tick_params(axis="x", which="minor", length=0)
    ax.set_xlim(-0.6, len(found) - 0.4)
    _fraction_axis(ax, quark)
    return figure


def plot_binned_fractions(result: TopicResult, ax: Any = None) -> Any:
    """Each sample's fraction against the binned column, beside the labelled one."""
    figure, (ax,) = panels(ax)
    fitted = {span: own for span, own in result.bins.items() if own.fit.kappas}
    quark = all(own.quark_fractions for own in fitted.values())
    spans = np.array(list(result.bins))
    for k, colour in enumerate(_SAMPLE_COLOURS):
        found = [
            ((quark and own.quark_fractions) or own.kappas.fractions)[k] for own in fitted.values()
        ]
        _intervals(
            ax, [sum(span) / 2 for span in fitted], found, colour, "os"[k], plain(result.names[k])
        )
        labelled = [
            own.labelled[k].value if own.labelled else np.nan for own in result.bins.values()
        ]
        if result.labelled:
            ax.hlines(
                labelled,
                *spans.T,
                color=colour,
                linestyle="--",
                linewidth=1.3,
                label="Labelled quark fraction",
            )
    ax.set(
        xlabel="Jet $p_T$ [GeV]" if result.binned_by == "pt" else plain(result.binned_by),
        xlim=(spans.min(), spans.max()),
    )
    _fraction_axis(ax, quark)
    return figure


def draw_topics(result: TopicResult, album: Album) -> None:
    album.add("inputs", plot_inputs, result)
    album.add("ratios", plot_ratios, result)
    if result.fit.estimate is not None and result.fit.estimate.chains:
        album.add("chains", plot_chains, result)
    if result.fit.kappas is not None:
        album.add("fractions", plot_fractions, result)
        names = (
            ("Demixed quarks", "Demixed gluons") if result.parton_kappas else ("Topic 1", "Topic 2")
        )
        for name, distributions in result.distributions.items():
            album.add(
                "topics" if name == result.observable else f"demixed_{name}",
                plot_topics,
                distributions,
                names,
            )
    if any(own.fit.kappas for own in result.bins.values()):
        album.add("fractions_binned", plot_binned_fractions, result)
    for (low, high), own in result.bins.items():
        album.add(f"ratios_{low:g}_{high:g}".replace(".", "p"), plot_ratios, own)
