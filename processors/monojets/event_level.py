"""Mono-jets before any tagger: which partons lead, and the events' kinematics."""

from typing import Any

import numpy as np

from processors.paper import Study
from qganalysis.display import Table, with_error
from qganalysis.jets.particles import Array
from qganalysis.plotting.style import (
    GLUON,
    QUARK,
    band,
    legend_above,
    panels,
    points,
    shared_legend,
)

PROCESSES = {"hinv": ("H+jet", GLUON), "znunu": ("Z+jet", QUARK)}
#: For the pT at which each sample starts, the thresholds that are read from it.
THRESHOLDS = {100: (100, 150), 200: (200,), 250: (250, 300, 400, 500), 600: (600, 700, 800)}
_MOMENTA = [100, 120, 140, 160, 180, 200, 230, 260, 300, 350, 420, 500]
KINEMATICS = {
    "pt": ("Leading jet $p_T$ [GeV]", _MOMENTA),
    "jet2_pt": ("Second jet $p_T$ [GeV]", [20, 30, 40, 50, 65, 80, 100, 130, 170, 220]),
    "met": ("Missing $E_T$ [GeV]", _MOMENTA),
    "eta": (r"Leading jet $\eta$", np.linspace(-2.1, 2.1, 15)),
    "jet12_dphi": (r"$|\Delta\phi|$ of the two leading jets", np.linspace(0, np.pi, 13)),
    "n_jets": ("Jets above 20 GeV", np.arange(0.5, 6)),
}


def gluon_fraction(study: Study, sample: str, threshold: int) -> tuple[float, float, float]:
    """g / (q + g) for leading jets above `threshold`, its error, and the share with no parton."""
    label = study.table(sample).where(f"pt > {threshold}").columns("label")["label"]
    # Pythia's events all have one weight.
    matched = np.count_nonzero(label >= 0)
    share = np.count_nonzero(label == 0) / matched
    return share, np.sqrt(share * (1 - share) / matched), 1 - matched / len(label)


def plot_fractions(thresholds: list[int], higgs: Array, z: Array, ax: Any = None) -> Any:
    figure, (top, bottom) = panels(ax, 2, heights=(2.5, 1), sharex=True)
    top.errorbar(thresholds, higgs[0], higgs[1], fmt="s-", color=GLUON, label="Gluons in H+jet")
    top.errorbar(thresholds, 1 - z[0], z[1], fmt="o-", color=QUARK, label="Quarks in Z+jet")
    top.set(ylabel="Share of the matched leading jets", ylim=(0, 1))
    legend_above(top)
    ratio = higgs[0] / z[0]
    error = ratio * np.hypot(higgs[1] / higgs[0], z[1] / z[0])
    bottom.errorbar(thresholds, ratio, error, fmt="o-", color="black")
    bottom.set(xlabel="Lowest jet $p_T$ [GeV]", ylabel="Gluon share,\nH over Z")
    return figure


def fractions(study: Study) -> None:
    """Fig. 7, right."""
    starts = list(THRESHOLDS)[: 2 if study.quick else None]
    start_of = {threshold: start for start in starts for threshold in THRESHOLDS[start]}
    higgs, z = (
        np.array([gluon_fraction(study, f"{name}_{start}", t) for t, start in start_of.items()])
        for name in PROCESSES
    )
    study.album.add("fig7_right_fractions", plot_fractions, list(start_of), higgs.T, z.T)
    rows = [
        [t, with_error(*h[:2]), f"{h[2]:.1%}", with_error(1 - b[0], b[1]), f"{b[2]:.1%}"]
        for t, h, b in zip(start_of, higgs, z, strict=True)
    ]
    header = ["pT above [GeV]", "Gluons in H+jet", "Unmatched", "Quarks in Z+jet", "Unmatched"]
    study.write("fractions", Table("The leading jet's parton", header, rows))


def plot_kinematics(events: dict[str, dict[str, Array]], ax: Any = None) -> Any:
    """Cross sections, with the signal over the background below each."""
    figure, axes = panels(ax, 4, 3, heights=(2.5, 1, 2.5, 1))
    tops, bottoms = axes.reshape(2, 2, 3).transpose(1, 0, 2).reshape(2, 6)
    for top, bottom, (name, (label, edges)) in zip(tops, bottoms, KINEMATICS.items(), strict=True):
        edges, spectra = np.asarray(edges, float), []
        for (process, columns), line in zip(events.items(), ("-", "--"), strict=True):
            x = columns[name]
            sums, squares = (
                np.histogram(x, edges, weights=columns["weight"] ** k)[0] for k in (1, 2)
            )
            spectra.append(np.where(sums > 0, [sums, np.sqrt(squares)], np.nan) / np.diff(edges))
            band(top, edges, *spectra[-1], *PROCESSES[process][::-1], line)
        (s, s_error), (b, b_error) = spectra
        points(
            bottom, edges, 100 * s / b, 100 * np.hypot(s_error, s * b_error / b) / b, "black", None
        )
        unit = "pb / GeV" if "[GeV]" in label else "pb"
        top.set(ylabel=rf"$d\sigma / dx$ [{unit}]", yscale="log", xlim=edges[[0, -1]])
        top.tick_params(labelbottom=False)
        bottom.set(
            xlabel=label, ylabel="H / Z [%]", xlim=edges[[0, -1]], ylim=(0, 130 * np.nanmax(s / b))
        )
    shared_legend(figure, tops[0], title="Leading order: every jet but one is from the shower")
    return figure


def kinematics(study: Study) -> None:
    """Fig. 8, for a Higgs boson that always decays invisibly."""
    events = {name: study.table(f"{name}_100").columns("weight", *KINEMATICS) for name in PROCESSES}
    study.album.add("fig8_kinematics", plot_kinematics, events)
    rows = [
        [
            PROCESSES[name][0],
            with_error(own["weight"].sum(), np.linalg.norm(own["weight"]), 2),
            f"{np.average(own['pt'], weights=own['weight']):.0f}",
            f"{np.average(own['n_jets'], weights=own['weight']):.2f}",
        ]
        for name, own in events.items()
    ]
    header = ["Process", "Cross section [pb]", "Mean leading pT [GeV]", "Mean number of jets"]
    study.write("kinematics", Table("Leading jet and missing ET above 100 GeV", header, rows))
