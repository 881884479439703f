"""Figures of a tagger's calibration."""

from typing import Any

import numpy as np

from qganalysis.plotting.labels import plain
from qganalysis.plotting.style import COLOURS, Album, legend_above, panels
from qganalysis.topics.calibration import Calibration, Span
from qganalysis.topics.efficiency import FLAVOURS


def plot_measured_roc(calibration: Calibration, ax: Any = None) -> Any:
    """The ROC curve found without labels, with its 68% band, and the labelled one where known."""
    figure, (ax,) = panels(ax)
    grid = np.linspace(0, 1, 101)
    for colour, (source, found) in zip(
        COLOURS,
        {"Data": calibration.data, "Simulation": calibration.simulation}.items(),
        strict=False,
    ):
        if not found:
            continue
        own = found[None]
        draws, plateau = (
            np.array(
                [np.interp(grid, np.maximum.accumulate(q[::-1]), g[::-1]) for q, g in curves[:500]]
            )
            for curves in (own.draws, own.plateau)
        )
        ax.plot(grid, np.median(draws, axis=0), color=colour, label=f"{source}: AUC {own.auc}")
        ax.fill_between(
            grid,
            np.quantile(draws, 0.16, axis=0),
            np.quantile(plateau, 0.84, axis=0),
            color=colour,
            alpha=0.2,
            linewidth=0,
        )
        if own.labelled is not None:
            ax.plot(
                *own.labelled,
                "--",
                color=colour,
                linewidth=1.3,
                label=f"{source} by its labels: AUC {own.labelled_auc:.3f}",
            )
    ax.set(
        xlabel=r"Quark efficiency $\varepsilon_q$",
        ylabel=r"Gluon efficiency $\varepsilon_g$",
        xlim=(0, 1),
        ylim=(-0.02, 1),
    )
    legend_above(ax, 1)
    return figure


def plot_scale_factors(calibration: Calibration, ax: Any = None) -> Any:
    """Data over simulation for quarks and for gluons, at each working point and in each bin."""
    figure, axes = panels(ax, 1, 2)
    spans: list[Span] = [span for span in calibration.data if span] or [None]
    for panel, flavour in zip(axes, FLAVOURS, strict=True):
        for k, point in enumerate(calibration.working_points):
            found = {
                at: f
                for at, span in enumerate(spans)
                if (f := calibration.scale_factor(point, flavour, span))
            }
            values = np.array([f.value for f in found.values()])
            errors = np.abs(np.reshape([f.interval_68 for f in found.values()], (-1, 2)).T - values)
            x = np.array(list(found)) + 0.6 * ((k + 0.5) / len(calibration.working_points) - 0.5)
            panel.errorbar(
                x,
                values,
                errors,
                fmt="os^vD"[k % 5],
                color=COLOURS[k % 7],
                markersize=6,
                label=plain(point),
            )
        panel.axhline(1, color="grey", linewidth=0.8)
        panel.set_xticks(
            range(len(spans)),
            [f"{span[0]:g}–{span[1]:g}" if span else "All jets" for span in spans],
        )
        panel.tick_params(axis="x", which="minor", length=0)
        column = calibration.fits["data"].binned_by
        panel.set(
            xlabel="Jet $p_T$ [GeV]" if column == "pt" else plain(column),
            ylabel=f"{flavour.capitalize()} scale factor",
            xlim=(-0.5, len(spans) - 0.5),
        )
        legend_above(panel, 2)
    return figure


def draw_calibration(calibration: Calibration, album: Album) -> None:
    album.add("measured_roc", plot_measured_roc, calibration)
    if calibration.simulation:
        album.add("scale_factors", plot_scale_factors, calibration)
