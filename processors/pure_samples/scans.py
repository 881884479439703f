"""The networks against jet pT, and against how they are trained."""

from typing import Any

import numpy as np

from processors.paper import NETWORKS, TAGGERS, Study
from processors.pure_samples.comparisons import sherpa
from qganalysis import plotting
from qganalysis.display import Table
from qganalysis.plotting.style import looks, panels, shared_legend
from qganalysis.taggers.matrix import Matrix
from qganalysis.taggers.metrics import Performance
from qganalysis.taggers.training import Training

NARROW = {(low, low + 10): ("quark_200", "gluon_200") for low in range(200, 250, 10)}
WIDE = {(low, low + 50): (f"quark_{low}", f"gluon_{low}") for low in range(200, 700, 100)}
#: The variants of Table 1, each with its part of Fig. 6.
VARIANTS = {
    ("LoLa", "detector"): "left",
    ("LoLa with charge", "detector"): "right_charge",
    ("LoLa", "particle"): "particle_level",
    ("PairNet", "detector"): "pairnet",
}

#: For each thing that is varied, and each tagger, the performance at each value.
Scans = dict[str, dict[str, dict[int, Performance]]]


def table_1(study: Study, side: str, samples: Any) -> dict[tuple[str, str], Matrix]:
    matrices = {
        (name, level): study.matrix(study.slices(samples, level), name, signal="gluon")
        for name, level in VARIANTS
    }
    study.write(
        f"table1_{side}",
        *(m.table(f"{name}, {level} level, Pythia") for (name, level), m in matrices.items()),
    )
    return matrices


def narrow_slices(study: Study) -> None:
    """Table 1, left."""
    table_1(study, "left", NARROW)


def plot_slices(matrix: Matrix, title: str, ax: Any = None) -> Any:
    curves = {f"{span} GeV": curve for span, curve in matrix.diagonal.items()}
    figure = plotting.plot_performance(curves, ax=ax)
    figure.legends[-1].set_title(title)
    return figure


def wide_slices(study: Study) -> None:
    """Table 1, right, and Fig. 6."""
    for (name, level), matrix in table_1(study, "right", WIDE).items():
        title = f"{name}, {level} level, Pythia"
        study.album.add(f"fig6_{VARIANTS[name, level]}", plot_slices, matrix, title)


def plot_stability(scans: Scans, ax: Any = None) -> Any:
    figure, axes = panels(ax, 1, len(scans), sharey=True)
    colours = {look["label"]: look["colour"] for look in looks(NETWORKS)}
    for panel, (varied, own) in zip(axes, scans.items(), strict=True):
        for (name, found), marker in zip(own.items(), "os", strict=False):
            auc, error = np.array([(p.auc, p.auc_error) for p in found.values()]).T
            panel.errorbar(
                list(found), auc, error, fmt=f"{marker}-", color=colours[name], label=name
            )
        panel.set(xlabel=varied, xscale="log" if varied == "Training jets" else "linear")
    axes[0].set_ylabel("AUC on one set of held-out jets")
    axes[1].tick_params(which="minor", labelbottom=False)
    axes[1].set_xlim(left=min(1000, axes[1].get_xlim()[0]))
    axes[-1].xaxis.get_major_locator().set_params(integer=True)
    shared_legend(figure, axes[1])
    return figure


def stability(study: Study) -> None:
    """The AUC on Sherpa against the number of constituents, the training size and the seed."""
    tables, taken = sherpa(study), slice(2 if study.quick else None)

    def train(name: str, **options: Any) -> Training:
        return study.train(tables, name, signal="gluon", **options)

    counts = (5, 10, 15, 20, 30, 50)[taken]
    by_count = {count: train("LoLa", constituents=count).performance for count in counts}
    scans: Scans = {"Constituents": {"LoLa": by_count}, "Training jets": {}, "Seed": {}}
    small = {}
    for name in NETWORKS:
        seeded = [train(name, seed=seed) for seed in range(4)[taken]]
        scans["Seed"][name] = {seed: t.performance for seed, t in enumerate(seeded)}
        most = seeded[0].report["training_jets"]
        sized = [train(name, max_jets=most // k) for k in (2, 4, 8, 16, 32)[taken]]
        scans["Training jets"][name] = {
            t.report["training_jets"]: t.performance for t in (*sized[::-1], seeded[0])
        }
        # About the size of a row of Table 1.
        few = most // 8
        small[name] = {s: train(name, seed=s, max_jets=few).performance for s in range(4)[taken]}
    by_count[TAGGERS["LoLa"]["constituents"]] = scans["Seed"]["LoLa"][0]
    study.album.add("stability", plot_stability, scans)
    scans[f"Seed, with {few:,} jets"] = small
    study.write(
        "stability",
        *(
            Table(
                f"AUC against {varied.lower()}",
                [varied, *own],
                [[f"{x:,}", *(found[x].auc_text for found in own.values())] for x in own["LoLa"]],
            )
            for varied, own in scans.items()
        ),
    )
