"""`generate` against DelphesPythia8 with the stock card, and what the generator cut loses.

python benchmarks/generation.py [--events 20000] [--bias-events 120000]
"""

import argparse

import numpy as np
from measuring import SCRATCH, command, stock_gluon_dijets
from scipy import stats

import qganalysis as qg

NAMES = ("pt", "n_pf", "width", "ptd")


def speed(events):
    stock, stock_seconds = stock_gluon_dijets(events)
    print(
        f"DelphesPythia8 with the stock card: {events / stock_seconds:.0f} events/s, "
        f"{stock.stat().st_size / events / 1e3:.0f} kB an event"
    )
    for workers in (1, 2):
        options = (
            "--events",
            events,
            "--pt",
            180,
            "inf",
            "--set",
            "parton_cut=1",
            "--workers",
            workers,
        )
        seconds, _ = command("generate", "gluon", "-o", SCRATCH / "generated", *options)
        print(
            f"generate, both levels, {workers} worker(s): {events / seconds:.0f} events/s, "
            f"{stock_seconds / seconds:.2f} times that (target: 1.5)",
            flush=True,
        )
    compare(stock, SCRATCH / "generated")


def response(detector, particle):
    """Detector minus particle level, for each event's leading jet."""
    seen, true = (table.columns("event", "rank", *NAMES) for table in (detector, particle))
    seen, true = ({name: c[name][c["rank"] == 0] for name in c} for c in (seen, true))
    _, i, j = np.intersect1d(seen["event"], true["event"], return_indices=True)
    return {name: seen[name][i] - true[name][j] for name in NAMES}


def compare(stock, generated):
    """The two have other events, so the detector's response is the sharper test of the card."""
    levels = ("detector", "particle")
    theirs = [
        qg.process(stock, SCRATCH / f"stock_{level}", selection="dijet", pt=180, level=level)
        for level in levels
    ]
    ours = [qg.JetTable.open(generated / level) for level in levels]
    for what, a, b in (
        *(
            (f"{level} level", x.columns(*NAMES), y.columns(*NAMES))
            for level, x, y in zip(levels, theirs, ours, strict=True)
        ),
        ("response", response(*theirs), response(*ours)),
    ):
        print(
            f"Kolmogorov-Smirnov p against the stock card, {what}:",
            *(f"{n} {stats.ks_2samp(a[n], b[n]).pvalue:.2f}" for n in NAMES),
        )


def bias(events, low=200, high=250, loosest=0.55):
    """One loose sample, cut afterwards on the pT of its hard partons."""
    folder = SCRATCH / "loose"
    qg.generate(
        "gluon",
        folder,
        events=events,
        pt=(low, high),
        parton_cut=loosest,
        level="detector",
        keep_events=True,
    )
    options = {
        "selection": "dijet",
        "pt": (low, high),
        "input": {"columns": {"hard_pt": "Particle.PT[0]"}},
    }
    jets = qg.process(folder / "events", SCRATCH / "loose_jets", **options).columns(
        "hard_pt", *NAMES
    )
    print(
        f"| Cut | Jets lost | {' | '.join(f'Shift of {name}' for name in NAMES)} |\n|---|---|"
        + "---|" * len(NAMES)
    )
    for cut in (0.6, 0.7, 0.8, 0.9):
        kept = jets["hard_pt"] > cut * low
        error = np.sqrt(1 / kept.sum() - 1 / len(kept))
        shifts = (
            f"{(jets[n][kept].mean() - jets[n].mean()) / jets[n].std():+.3f} ± {error:.3f}"
            for n in NAMES
        )
        print(f"| {cut} | {1 - kept.mean():.1%} | {' | '.join(shifts)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=20_000)
    parser.add_argument("--bias-events", type=int, default=120_000)
    options = parser.parse_args()
    speed(options.events)
    bias(options.bias_events)
