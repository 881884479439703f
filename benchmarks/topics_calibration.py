"""How often the topic fit's intervals cover the true κ, on toys.

    python benchmarks/topics_calibration.py [--toys 1000] [--seed 20270102] [--workers N]

Writes plots/calibration/: the table, and a figure of the cases that no fit can get.
"""

import argparse
from pathlib import Path

import hist
import numpy as np
from scipy import special, stats
from topic_toys import FAMILIES, never_levelling_toy, well_filled_toy

from qganalysis.execution.executors import Executor
from qganalysis.plotting.style import COLOURS, Album, legend_above, panels, points
from qganalysis.provenance import write_record
from qganalysis.topics.fit import fit_histograms
from qganalysis.topics.kappas import Kappas
from qganalysis.topics.settings import FitSettings

OUTPUT = Path(__file__).parent.parent / "plots" / "calibration"


def outcome(job):
    """One row for each of the toy's two κ."""
    seed, family, method = job
    toy = well_filled_toy(seed) if family is None else never_levelling_toy(seed, family)
    limit = {"max_steps": 40_000} if method == "skewnormal" else {}
    fit = fit_histograms(toy.a, toy.b, FitSettings(method=method, seed=seed % 2**31, **limit))
    kappas = fit.kappas
    if method == "skewnormal" and fit.estimate is not None:
        kappas = Kappas(fit.estimate.kappa, fit.estimate.plateau)
    if kappas is None:
        return []
    return [
        {
            "converged": fit.kappas is not None,
            "residual": found.value - truth,
            "in_68": found.interval_68[0] <= truth <= found.interval_68[1],
            "in_95": found.interval_95[0] <= truth <= found.interval_95[1],
            "width_95": found.interval_95[1] - found.interval_95[0],
            "bound": fit.upper_bound_only[k],
        }
        for k, (found, truth) in enumerate(zip(kappas.intervals, toy.kappa, strict=True))
        if family is not None or toy.well_filled[k]
    ]


def summarise(name, toys):
    rows = [row for toy in toys for row in toy]
    mean = {key: np.mean([row[key] for row in rows]) for key in ("in_68", "in_95", "bound")}
    width = np.median([row["width_95"] for row in rows])
    rms = np.sqrt(np.mean([row["residual"] ** 2 for row in rows]))
    refused = sum(not toy for toy in toys)
    print(
        f"| {name} | {len(toys)} | {refused} | {mean['in_68']:.1%} | {mean['in_95']:.1%} "
        f"| {width:.3f} | {rms:.4f} | {mean['bound']:.0%} |",
        flush=True,
    )
    return {"toys": len(toys), "refused": refused, **mean, "median_width_95": width, "rms": rms}


def plot_limits(ax=None):
    """A ratio that turns round in a tail, and one that drops again beyond the data."""
    figure, axes = panels(ax, 1, 2)
    edges = np.linspace(-4, 7, 56)
    x = (edges[1:] + edges[:-1]) / 2
    step = 0.3 + 1.4 * special.expit(-3 * x)
    shapes = {
        "The ratio turns round": step
        - 0.1 * np.exp(-2 * (x - 1.9) ** 2)
        + 0.25 * special.expit(4 * (x - 2.7)),
        "It drops again beyond the data": step - 0.25 * special.expit(4 * (x - 5.5)),
    }
    rng = np.random.default_rng(1)
    for panel, (title, ratio) in zip(axes, shapes.items(), strict=True):
        b = np.diff(stats.norm.cdf(edges))
        ratio = ratio / (ratio @ b)
        samples = [hist.Hist(hist.axis.Variable(edges)) for _ in range(2)]
        samples[0][...], samples[1][...] = counts = rng.poisson(1e5 * np.array([ratio * b, b]))
        kappa = fit_histograms(*samples, FitSettings()).kappas.intervals[0]
        seen = np.where(counts.min(axis=0) > 0, counts, np.nan)
        measured = seen[0] / seen[1]
        points(panel, edges, measured, measured * np.sqrt((1 / seen).sum(axis=0)), "black", "Data")
        panel.plot(x, ratio, color=COLOURS[1], label=f"True ratio, lowest at {ratio.min():.2f}")
        panel.axhspan(
            *kappa.interval_95, color=COLOURS[0], alpha=0.25, label=r"Fitted $\kappa$, 95%"
        )
        panel.set(xlabel="Observable", ylabel="$p_A / p_B$", xlim=(0, 7), ylim=(0, 1))
        legend_above(panel, 1, title=title)
    return figure


def coverage(seeds, executor):
    filled = executor.map(outcome, [(seed, None, "ratio") for seed in seeds])
    record = {"well filled": summarise("well filled, all", filled)}
    for family in FAMILIES:
        own = [toy for seed, toy in zip(seeds, filled, strict=True) if FAMILIES[seed % 4] == family]
        record[f"well filled, {family}"] = summarise(f"well filled, {family}", own)
    for family in FAMILIES:
        toys = executor.map(
            outcome, [(seed, family, "ratio") for seed in seeds[: len(seeds) // 10]]
        )
        record[f"never level, {family}"] = summarise(f"never level, {family}", toys)
    return record


def comparison(seeds, executor):
    """Both methods on the same toys: on all, and on those where skewnormal converged."""
    seeds = seeds[: len(seeds) // 20]
    results = {
        m: executor.map(outcome, [(seed, None, m) for seed in seeds])
        for m in ("ratio", "skewnormal")
    }
    shared = [k for k in range(len(seeds)) if all(toys[k] for toys in results.values())]
    converged = [k for k in shared if results["skewnormal"][k][0]["converged"]]
    record = {}
    for name, chosen in (("shared toys", shared), ("where skewnormal converged", converged)):
        both = {
            m: summarise(f"{name}, by {m}", [toys[k] for k in chosen])
            for m, toys in results.items()
        }
        record[name] = both | {"rms_ratio": both["ratio"]["rms"] / both["skewnormal"]["rms"]}
    for name, found in record.items():
        print(f"RMS error of ratio over skewnormal, {name}: {found['rms_ratio']:.2f}")
    return record


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toys", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=20270102)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--only", choices=["coverage", "comparison"])
    parser.add_argument("--output", type=Path, default=OUTPUT)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.toys)
    Album(options.output).add("limits", plot_limits)
    print(
        "| Toys | Number | Refused | In 68% | In 95% | Median 95% width | RMS error | Bound only |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for study in (coverage, comparison):
        if options.only in (None, study.__name__):
            record = {"seed": options.seed, **study(seeds, Executor(options.workers))}
            write_record(options.output / f"{study.__name__}.json", record)


if __name__ == "__main__":
    main()
