"""How results look: in figures, and in a notebook."""

import inspect
from html.parser import HTMLParser

import matplotlib.pyplot as plt
import pytest
from IPython.core.formatters import DisplayFormatter

import qganalysis as qg
from qganalysis import plotting

#: Markup to a browser, broken mathtext to matplotlib, and hidden from a legend by its first sign.
NAME = r"_<b>$\frac{$"


@pytest.fixture(scope="module")
def results(tables):
    quiet = {"progress": False}
    training = qg.train(tables, model="xgboost", cuts="entry < 4000", **quiet)
    fitting = {"names": (NAME, "B"), "bins": {"pt": [200, 220, 260]}, "workers": 1, **quiet}
    fit = qg.fit_topics(*tables, demix="mass", **fitting)
    samples = {NAME: tables[0], "B": tables[1]}
    return {
        "table": tables[0],
        "training": training,
        "tagger": training.tagger,
        "curves": {NAME: training.performance},
        "performance": training.performance,
        "matrix": qg.transfer_matrix(samples, model="lda", **quiet),
        "fit": fit,
        "mass": fit.distributions["mass"],
        "spectrum": fit.distributions["mass"].topic1,
        "ratios": qg.modification(fit, fit)["mass"],
        "calibration": qg.calibrate(*tables, tagger="width", simulation=tables, workers=1, **quiet),
    }


def arguments(r):
    """For each plot function: its arguments, and whether `NAME` should then be in the figure."""
    return {
        "plot_binned_fractions": ([r["fit"]], True),
        "plot_chains": ([r["fit"]], False),
        "plot_efficiency": ([r["training"]], False),
        "plot_fractions": ([r["fit"]], True),
        "plot_importance": ([{NAME: 1.0}], True),
        "plot_inputs": ([r["fit"]], True),
        "plot_matrix": ([r["matrix"]], True),
        "plot_measured_roc": ([r["calibration"]], False),
        "plot_modification": ([r["ratios"], NAME], True),
        "plot_observables": ([{NAME: [r["table"].histogram("n_pf")]}, ["$n$"]], True),
        "plot_performance": ([r["curves"], (NAME, "B")], True),
        "plot_ratios": ([r["fit"]], False),
        "plot_roc": ([r["curves"]], True),
        "plot_scale_factors": ([r["calibration"]], False),
        "plot_scores": ([r["training"]], False),
        "plot_sculpting": ([{NAME: r["training"]}], True),
        "plot_significance": ([r["curves"]], True),
        "plot_topics": ([r["mass"], (NAME, "B")], True),
    }


def test_the_public_plot_functions(results):
    assert plotting.__all__ == ["Album", "figure_style", *arguments(results)]


@pytest.mark.parametrize("name", [name for name in plotting.__all__ if name.startswith("plot_")])
def test_a_plot_fills_the_axis_it_is_given_and_keeps_names_as_text(results, name):
    given, names_it = arguments(results)[name]
    draw = getattr(plotting, name)
    assert inspect.signature(draw).parameters["ax"].default is None
    with plotting.figure_style("cms"):
        figure, (left, right) = plt.subplots(1, 2, figsize=(16, 6))
        try:
            assert draw(*given, ax=right) is figure
            figure.draw_without_rendering()
            assert not left.has_data()
            assert all(ax.get_position().x0 > 0.5 for ax in figure.axes if ax is not left)
            texts = [text.get_text().replace(r"\$", "$") for text in figure.findobj(plt.Text)]
            assert any(NAME in text for text in texts) == names_it
        finally:
            plt.close(figure)


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.text += text


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("table", "Cut flow"),
        ("training", "Working points"),
        ("tagger", "xgboost tagger on mass, n_pf"),
        ("performance", "AUC 0.8"),
        ("matrix", NAME),
        ("fit", f"topic 1 in {NAME}"),
        ("mass", "topic1"),
        ("spectrum", " ± "),
        ("calibration", "without labels"),
    ],
)
def test_a_notebook_shows_a_summary(results, name, expected):
    shown, _ = DisplayFormatter().format(results[name])
    assert shown["text/plain"] == str(results[name])
    page = Page(shown["text/html"])
    assert expected in page.text
    assert "b" not in page.tags
    assert "array(" not in page.text
