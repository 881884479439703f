"""ROC and significance curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qganalysis.errors import InputError
from qganalysis.plotting.labels import plain
from qganalysis.plotting.style import Key, legend_above, looks, panels, shared_legend
from qganalysis.taggers.metrics import EFFICIENCIES, Performance
from qganalysis.taggers.training import Training, read_performance

#: A `Performance`, a `Training` or its folder; or a mapping from names to those.
Curves = Any
#: The signal's name and the background's, where they are not quarks and gluons.
Names = tuple[str, str] | None


def _opened(curves: Curves) -> dict[Key, Performance]:
    def one(given: Any) -> Performance:
        given = given.performance if isinstance(given, Training) else given
        return given if isinstance(given, Performance) else read_performance(given)

    named = curves if isinstance(curves, Mapping) else {"Tagger": curves}
    found = {name: one(given) for name, given in named.items()}
    if len({curve.signal for curve in found.values()}) != 1:
        raise InputError("the curves must all have the same signal, quark or gluon.")
    return found


def _draw(ax: Any, curves: dict[Key, Performance], names: Names, significance: bool) -> None:
    for result, look in zip(curves.values(), looks(curves), strict=True):
        values = result.significance if significance else result.rejection
        # Where only a few background jets pass, the curve is noise.
        values = np.where(result.relative_error < 0.25, values, np.nan)
        error = values * result.relative_error / (2 if significance else 1)
        label, colour = f"{look['label']} (AUC {result.auc:.3f})", look["colour"]
        ax.plot(EFFICIENCIES, values, look["line"], color=colour, label=label)
        ax.fill_between(
            EFFICIENCIES, values - error, values + error, color=colour, alpha=0.15, linewidth=0
        )
    order = 1 if next(iter(curves.values())).signal == "quark" else -1
    signal, background = map(plain, names or ("Quark", "Gluon")[::order])
    s, b = (rf"\varepsilon_{letter}" for letter in ("SB" if names else "qg"[::order]))
    ax.set(xlabel=f"{signal} efficiency ${s}$", xlim=(0, 1))
    if significance:
        ax.axhline(1, color="grey", linewidth=0.8)
        ax.set_ylabel(rf"Significance improvement ${s} / \sqrt{{{b}}}$")
    else:
        ax.set(ylabel=f"{background} rejection $1 / {b}$", yscale="log", ylim=(1, None))


def _alone(curves: Curves, names: Names, ax: Any, significance: bool) -> Any:
    curves = _opened(curves)
    figure, (ax,) = panels(ax)
    _draw(ax, curves, names, significance)
    legend_above(ax, 2 if max(len(look["label"]) for look in looks(curves)) < 13 else 1)
    return figure


def plot_roc(curves: Curves, names: Names = None, ax: Any = None) -> Any:
    """Background rejection against signal efficiency, with bands of one standard error.

    `curves` is a training, its folder or a `Performance`, or maps names to those. In a pair of
    names, such as ("LoLa", "detector"), the first picks the colour and the second the line.
    `names` are the signal's and the background's, where those are not quarks and gluons.
    """
    return _alone(curves, names, ax, significance=False)


def plot_significance(curves: Curves, names: Names = None, ax: Any = None) -> Any:
    """Significance improvement against signal efficiency. The arguments are as for `plot_roc`."""
    return _alone(curves, names, ax, significance=True)


def plot_performance(curves: Curves, names: Names = None, ax: Any = None) -> Any:
    """`plot_roc` and `plot_significance` side by side."""
    curves = _opened(curves)
    figure, axes = panels(ax, 1, 2)
    for panel, significance in zip(axes, (False, True), strict=True):
        _draw(panel, curves, names, significance)
    shared_legend(figure, axes[0], 2)
    return figure
