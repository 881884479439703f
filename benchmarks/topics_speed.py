"""Converged topic fits against the thesis's schedule with a per-walker SciPy likelihood.

    python benchmarks/topics_speed.py [--steps 35000]

Every step of that schedule costs the same, so by default a twentieth is run and scaled.
"""

import argparse
import time

import emcee
import numpy as np
from measuring import SAMPLES, SCRATCH, command
from scipy import special, stats

import qganalysis as qg
from qganalysis.topics.skewnormal import THESIS

FILE = SAMPLES / "histograms" / "pyquen" / "pt80100.csv"
A, B = f"{FILE}:pp80_photonjet", f"{FILE}:pp80"


def baseline(steps):
    counts = np.array([qg.read_histogram(address).values() for address in (A, B)])
    x = np.arange(counts.shape[1])

    def log_probability(theta):
        shapes, fractions = theta[:12].reshape(4, 3), theta[12:].reshape(2, 3)
        inside = (shapes > [0, 1, -20]).all() and (shapes < [60, 15, 20]).all()
        if not inside or (fractions < 0).any() or (fractions.sum(axis=1) > 1).any():
            return -np.inf
        densities = [stats.skewnorm.pdf(x, skew, mu, sigma) for mu, sigma, skew in shapes]
        mixture = np.column_stack([fractions, 1 - fractions.sum(axis=1)]) @ densities
        expected = counts.sum(axis=1, keepdims=True) * mixture + 1e-12
        return np.sum(special.xlogy(counts, expected) - expected)

    best = [
        7.5,
        6,
        1.8,
        18,
        11.5,
        3,
        13,
        4.3,
        0.65,
        31,
        9.5,
        1.4,
        0.18,
        0.52,
        0.28,
        0.08,
        0.55,
        0.18,
    ]
    start = best * np.random.default_rng(0).normal(1, 1e-3, (THESIS[0], len(best)))
    started = time.process_time()
    emcee.EnsembleSampler(*start.shape, log_probability).run_mcmc(start, steps)
    return (time.process_time() - started) * THESIS[1] / steps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=THESIS[1] // 20)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    reference = baseline(options.steps)
    print(f"the thesis's schedule: {reference:.0f} CPU-s ({options.steps:,} of its steps were run)")
    for method, target in (("ratio", 300), ("skewnormal", 50)):
        wall, memory = command("topics", A, B, "--method", method, "-o", SCRATCH / "topics")
        qg.fit_topics(A, B, method="ratio")
        times = []
        for seed in range(options.seeds):
            started = time.process_time()
            qg.fit_topics(A, B, method=method, seed=seed)
            times.append(time.process_time() - started)
        print(
            f"{method}: {np.mean(times):.1f} CPU-s (longest {max(times):.1f}), "
            f"1/{reference / np.mean(times):.0f} of it (target: 1/{target}); "
            f"command line with figures: {wall:.1f} s, {memory:.2f} GB"
        )


if __name__ == "__main__":
    main()
