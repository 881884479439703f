"""The look of the figures, and writing them to files."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import mplhep
import numpy as np

from qganalysis.errors import unknown_name
from qganalysis.jets.particles import Array
from qganalysis.plotting.labels import plain
from qganalysis.schema import file_name

#: Okabe and Ito's colours, which survive colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
QUARK, GLUON, SAMPLE_A, SAMPLE_B = COLOURS[:4]
LINES = ("-", "--", "-.", ":")
#: What a curve is called: a name, or a pair such as ("LoLa", "detector").
Key = str | tuple[str, str]
#: Only fonts and ticks: no figure carries an experiment's name unless you add it.
STYLES = {"default": "ROOT", "atlas": "ATLAS", "cms": "CMS", "alice": "ALICE", "lhcb": "LHCb2"}
_SIZES = {
    "figure.figsize": (6.4, 5.2),
    "figure.autolayout": False,
    "font.size": 13,
    "axes.labelsize": 14,
    "axes.labelpad": 4,
    "axes.titlesize": 13,
    "axes.linewidth": 1.2,
    "axes.prop_cycle": plt.cycler(color=COLOURS),
    "legend.fontsize": 11.5,
    "legend.title_fontsize": 11.5,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 4,
    "savefig.bbox": None,
    "text.usetex": False,
    # The experiments' own math fonts lack some signs, such as a tall root.
    "mathtext.fontset": "stixsans",
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in (("labelsize", 12), ("major.size", 7), ("minor.size", 3.5))
    },
}


def check_style(name: str) -> str:
    if name.lower() not in STYLES:
        raise unknown_name("style", name, STYLES)
    return name.lower()


@contextmanager
def figure_style(name: str = "default") -> Iterator[None]:
    """Figures made inside this block look like the ones that the commands write."""
    base = getattr(mplhep.style, STYLES[check_style(name)])
    with plt.style.context([base, _SIZES]):
        yield


@dataclass(frozen=True)
class Album:
    """A folder of figures in one style, each as PDF and PNG."""

    folder: Path
    style: str = "default"

    def __post_init__(self) -> None:
        check_style(self.style)

    def add(self, name: str, draw: Callable[..., Any], *arguments: Any, **options: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with figure_style(self.style), plt.ioff():
            figure = draw(*arguments, **options)
            try:
                # With a layout engine, each file would cost a layout and a second drawing.
                if engine := figure.get_layout_engine():
                    engine.execute(figure)
                    figure.set_layout_engine(None)
                figure.savefig(self.folder / f"{file_name(name)}.png", dpi=110)
                figure.savefig(
                    self.folder / f"{file_name(name)}.pdf", metadata={"CreationDate": None}
                )
            finally:
                plt.close(figure)


def panels(
    ax: Any,
    rows: int = 1,
    columns: int = 1,
    heights: tuple[float, ...] | None = None,
    **options: Any,
) -> tuple[Any, Any]:
    """A figure and a flat array of axes: in a new figure, or in the place of `ax`."""
    if ax is None:
        width, height = plt.rcParams["figure.figsize"]
        size = (
            width * (1 if columns == 1 else 0.75 * columns),
            height
            * (0.72 * rows if rows > 1 and not heights else max(0.5 * rows, 0.85 + 0.15 * rows)),
        )
        figure, axes = plt.subplots(
            rows,
            columns,
            figsize=size,
            height_ratios=heights,
            squeeze=False,
            layout="constrained",
            **options,
        )
        return figure, axes.ravel()
    if rows * columns == 1:
        return ax.figure, np.array([ax])
    figure, place = ax.figure, ax.get_subplotspec()
    ax.remove()
    return figure, place.subgridspec(rows, columns, height_ratios=heights).subplots(
        squeeze=False, **options
    ).ravel()


def looks(keys: Collection[Key]) -> list[dict[str, Any]]:
    """Each curve's label, colour and line. In a pair, the first part picks the colour."""
    pairs = [key if isinstance(key, tuple) else (key, key) for key in keys]
    firsts, seconds = (list(dict.fromkeys(part)) for part in zip(*pairs, strict=True))
    return [
        {
            "label": plain(", ".join(key) if isinstance(key, tuple) else key),
            "colour": COLOURS[firsts.index(first) % len(COLOURS)],
            "line": LINES[seconds.index(second) % len(LINES)],
        }
        for key, (first, second) in zip(keys, pairs, strict=True)
    ]


def band(
    ax: Any, edges: Array, values: Array, errors: Array, colour: str, label: str, line: str = "-"
) -> None:
    """A step line with its error band."""
    mplhep.histplot(
        values,
        edges,
        ax=ax,
        yerr=False,
        color=colour,
        linestyle=line,
        label=label,
        edges=False,
        flow="none",
    )
    ax.stairs(
        values + errors,
        edges,
        baseline=values - errors,
        fill=True,
        color=colour,
        alpha=0.22,
        linewidth=0,
    )


def points(
    ax: Any,
    edges: Array,
    values: Array,
    errors: Array,
    colour: str,
    label: str | None,
    marker: str = "o",
) -> None:
    ax.errorbar(
        (edges[1:] + edges[:-1]) / 2,
        values,
        errors,
        fmt=marker,
        color=colour,
        label=label,
        elinewidth=1,
        markersize=3.5,
    )


def legend_above(ax: Any, columns: int = 2, **options: Any) -> None:
    """Outside the frame, where it can hide no data."""
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        borderaxespad=0.1,
        columnspacing=1.2,
        alignment="left",
        **options,
    )


def shared_legend(figure: Any, ax: Any, most_columns: int = 4, **options: Any) -> None:
    handles, names = ax.get_legend_handles_labels()
    place = "outside upper center" if figure.get_layout_engine() else "upper center"
    figure.legend(
        handles, names, loc=place, ncols=min(len(names), most_columns), fontsize="medium", **options
    )


def filled_range(edges: Array, densities: list[Array], tail: float = 1e-3) -> tuple[float, float]:
    """The span that holds all but `tail` of each distribution."""
    first, last = len(edges) - 1, 0
    for density in densities:
        mass = np.abs(np.nan_to_num(density)) * np.diff(edges)
        if mass.any():
            cumulative = np.cumsum(mass) / mass.sum()
            first = min(first, int(np.searchsorted(cumulative, tail / 10)))
            last = max(last, int(np.searchsorted(cumulative, 1 - tail)) + 1)
    return (
        (edges[first], edges[min(last, len(edges) - 1)]) if first < last else (edges[0], edges[-1])
    )
