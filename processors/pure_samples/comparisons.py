"""Observables, taggers and generators side by side, at 200-220 GeV."""

from typing import Any

import numpy as np

import qganalysis as qg
from processors.paper import NETWORKS, Study
from qganalysis import plotting
from qganalysis.display import Table, with_error
from qganalysis.plotting.style import legend_above, looks, panels
from qganalysis.taggers.metrics import EFFICIENCIES, Performance

LEVELS = ("detector", "particle")
#: The six classic observables, each with +1 if quarks have the higher values.
SIGNS = {"n_pf": -1, "width": -1, "ptd": 1, "c02": -1, "xmax": 1, "n95": -1}


def sherpa(study: Study, level: str = "detector") -> list[qg.JetTable]:
    return [study.table(f"sherpa_{flavour}", level) for flavour in ("quark", "gluon")]


def alone(tables: list[qg.JetTable], name: str) -> Performance:
    """A cut on one observable. Nothing is trained, so all the jets are used."""
    keys = (name, "label", "weight", "event")
    columns = [table.columns(*keys) for table in tables]
    values, *rest = (np.concatenate([own[key] for own in columns]) for key in keys)
    return qg.evaluate(SIGNS[name] * values, *rest)


def by_level(title: str, curves: dict[tuple[str, str], Performance]) -> Table:
    rows = [
        [name, *(curves[name, level].auc_text for level in LEVELS)]
        for name in dict.fromkeys(name for name, _ in curves)
    ]
    return Table(title, ["AUC", *(f"{level} level" for level in LEVELS)], rows)


def plot_detector_effect(curves: dict[tuple[str, str], Performance], ax: Any = None) -> Any:
    """The gluon efficiency with the detector over that without, at equal quark efficiency."""
    figure, (ax,) = panels(ax)
    names = list(dict.fromkeys(name for name, _ in curves))
    for name, look in zip(names, looks(names), strict=True):
        detector, particle = (curves[name, level] for level in LEVELS)
        measured = np.maximum(detector.relative_error, particle.relative_error) < 0.1
        ratio = detector.background / np.where(measured, particle.background, np.nan)
        ax.plot(EFFICIENCIES, ratio, look["line"], color=look["colour"], label=name)
    ax.axhline(1, color="grey", linewidth=0.8)
    ax.set(
        xlabel=r"Quark efficiency $\varepsilon_q$",
        ylabel=r"$\varepsilon_g$ with the detector / $\varepsilon_g$ without",
        xlim=(0, 1),
    )
    legend_above(ax, 4, title=r"Where each $\varepsilon_g$ is known to 10%")
    return figure


def observables(study: Study) -> None:
    """Figs. 1 to 3."""
    tables = {level: sherpa(study, level) for level in LEVELS}
    histograms = {
        (flavour, f"{level} level"): [table.histogram(name) for name in SIGNS]
        for level in LEVELS
        for flavour, table in zip(("Quarks", "Gluons"), tables[level], strict=True)
    }
    labels = [tables["detector"][0].summary["observables"][name]["label"] for name in SIGNS]
    study.album.add("fig1_observables", plotting.plot_observables, histograms, labels)

    curves = {(name, level): alone(tables[level], name) for name in SIGNS for level in LEVELS}
    trees = {level: study.train(tables[level], "BDT") for level in LEVELS}
    curves |= {("BDT", level): training.performance for level, training in trees.items()}
    ideal = {name: curve for (name, level), curve in curves.items() if level == "particle"}
    study.album.add("fig2_left_roc", plotting.plot_roc, ideal)
    study.album.add("fig2_right_detector", plot_detector_effect, curves)
    importance = trees["detector"].report["importance"]
    study.album.add("fig3_importance", plotting.plot_importance, importance, "Gini importance")
    study.write(
        "observables",
        by_level("Sherpa, 200–220 GeV", curves),
        Table(
            "The BDT's inputs, at detector level",
            ["Input", "Gini importance"],
            [[name, f"{value:.3f}"] for name, value in importance.items()],
        ),
    )


def taggers(study: Study) -> None:
    """Figs. 4 and 5. Gluons are the signal, as in the paper's significance improvement."""
    shown = ("LoLa", "PairNet", "BDT", "Reduced BDT")
    trainings = {
        (name, level): study.train(sherpa(study, level), name, signal="gluon")
        for name in (*shown, "LoLa with charge", "BDT, paper's rate")
        for level in LEVELS
    }
    curves = {key: training.performance for key, training in trainings.items()}
    study.album.add(
        "fig4_taggers",
        plotting.plot_performance,
        {key: curve for key, curve in curves.items() if key[0] in shown},
    )
    for suffix, names in (("", ("LoLa", "BDT")), ("_pairnet", NETWORKS)):
        study.album.add(
            f"fig5_sculpting{suffix}",
            plotting.plot_sculpting,
            {name: trainings[name, "detector"] for name in names},
        )
    first = trainings["LoLa", "detector"]
    title = (
        f"Sherpa, 200–220 GeV: at detector level, {first.report['training_jets']:,} jets "
        f"to train on and {first.performance.jets:,} held out"
    )
    curves |= {("n_pf alone", level): trainings["LoLa", level].baseline for level in LEVELS}
    study.write("taggers", by_level(title, curves))


def recipe(study: Study) -> None:
    """LoLa with raw momenta and the paper's optimiser, on the jets of `taggers`."""
    name = "LoLa, paper's recipe"
    training = study.train(sherpa(study), name, signal="gluon")
    row = [name, training.performance.auc_text, training.report["best_epoch"]]
    header = ["Tagger", "AUC", f"Best of {len(training.report['validation_loss'])} epochs"]
    study.write("recipe", Table("Sherpa, 200–220 GeV, detector level", header, [row]))


def generators(study: Study) -> None:
    """Each generator's tagger on the other's jets, at detector level."""
    pythia = [study.table(f"{flavour}_200").where("pt < 220") for flavour in ("quark", "gluon")]
    samples = {"Pythia": pythia, "Sherpa": sherpa(study)}
    matrices = {name: study.matrix(samples, name) for name in NETWORKS}
    for name, matrix in matrices.items():
        study.album.add(f"generators_{name.lower()}", plotting.plot_matrix, matrix)
    study.write("generators", *(matrix.table(name) for name, matrix in matrices.items()))


def generator_cut(study: Study) -> None:
    """What the samples' cut on the hard process does to the separation, at 200-250 GeV."""
    rows = []
    for suffix in ("loose", "200"):
        tables = [study.table(f"{flavour}_{suffix}") for flavour in ("quark", "gluon")]
        counts = [table.columns("n_pf")["n_pf"] for table in tables]
        rows.append(
            [
                tables[0].summary["generation"]["settings"]["parton_cut"],
                *(with_error(n.mean(), n.std() / np.sqrt(len(n)), 2) for n in counts),
                *(alone(tables, name).auc_text for name in ("n_pf", "width")),
            ]
        )
    header = ["Cut over the jet pT", "Quarks' n_pf", "Gluons' n_pf", "AUC of n_pf", "AUC of width"]
    study.write("generator_cut", Table("Pythia, detector level", header, rows))
