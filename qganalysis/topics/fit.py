"""A topic fit of two histograms, with the checks that decide whether it can be trusted."""

import pkgutil
from dataclasses import asdict, dataclass
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from qganalysis.jets.particles import Array
from qganalysis.topics.convergence import MAX_RHAT, MIN_ESS
from qganalysis.topics.counts import Binned, Counts, prepare
from qganalysis.topics.estimate import Estimate, Goodness
from qganalysis.topics.kappas import Kappas
from qganalysis.topics.ratio import RatioFit
from qganalysis.topics.settings import ESTIMATORS, FitSettings

#: Below this gain in deviance over a constant ratio, the samples cannot be told apart.
MIN_GAIN = 25
#: Above this deviance a bin, the model plainly fails.
MAX_DEVIANCE = 10


class Estimator(Protocol):
    """Made from the `Counts`, the `FitSettings` and a NumPy random generator."""

    goodness: Goodness

    def estimate(self) -> Estimate: ...


@dataclass(frozen=True)
class TopicFit:
    """The outcome of a fit. If there is a `problem`, it has diagnostics but no `kappas`."""

    settings: FitSettings
    counts: Counts
    goodness: Goodness
    gain: float
    problem: str | None = None
    estimate: Estimate | None = None
    kappas: Kappas | None = None
    upper_bound_only: tuple[bool, bool] = (False, False)

    @property
    def influence(self) -> Array:
        """∂κ / ∂(a sample's share of jets in a bin), of shape (2 κ, 2 samples, bins + 1).

        In a Poisson model that is the posterior covariance of κ and the share, over the share's
        variance. It lets errors follow κ's correlation with other histograms without refitting.
        """
        assert self.estimate is not None
        kappa, shares = self.estimate.kappa, self.estimate.shares
        covariance = np.tensordot(kappa - kappa.mean(axis=0), shares - shares.mean(axis=0), (0, 0))
        variance = shares.mean(axis=0) * self.counts.unit / self.counts.totals[:, None]
        variance *= len(kappa) * self.goodness.dispersion
        return np.divide(covariance, variance, np.zeros_like(covariance), where=variance > 0)

    @property
    def second_steps(self) -> list[str]:
        """A warning for each end at which the ratio levels off and then drops again.

        Two topics give one step. A second, among the last few percent of jets, is most often a
        third kind of jet, and it alone then decides κ.
        """
        counts, found = self.counts, []
        for k, name in enumerate(("κ_AB", "κ_BA") if self.kappas else ()):
            assert self.kappas is not None
            inwards = slice(None, None, counts.direction * (2 * k - 1))
            depth = np.cumsum(counts.pooled[inwards])
            shares = (counts.n / counts.exposure)[:, inwards]
            shelves = [
                (depth > low) & (depth <= high) for low, high in ((0.02, 0.07), (0.07, 0.15))
            ]
            if min(counts.n[:, inwards][:, shelf].sum(axis=1).min() for shelf in shelves) >= 200:
                outer, inner = (
                    shares[k, shelf].sum() / shares[1 - k, shelf].sum() for shelf in shelves
                )
                if outer > 0.85 * inner and self.kappas.intervals[k].interval_95[1] < 0.6 * outer:
                    found.append(
                        f"the ratio levels off near {outer:.2f} and then "
                        "drops again in the last 2% "
                        f"of jets, which alone decide {name}. If those are not quark or gluon "
                        "jets, cut them from the sample"
                    )
        return found

    @property
    def negative_topics(self) -> list[str]:
        """A warning for each topic that is clearly negative outside the fitted bins."""
        counts, found = self.counts, []
        shares = np.array([s.values for s in counts.samples]) / counts.totals[:, None]
        errors = np.sqrt([s.variances for s in counts.samples]) / counts.totals[:, None]
        for k, kappa in enumerate(self.kappas.central if self.kappas else ()):
            topic = shares[k] - kappa * shares[1 - k]
            clear = topic < -3 * np.hypot(errors[k], kappa * errors[1 - k])
            clear[counts.fitted] = False
            if (area := topic[clear].sum() / (1 - kappa)) < -0.02:
                found.append(
                    f"topic {k + 1} has an area of {area:.2f} outside the fitted bins, so the jets "
                    "there call for a lower κ. Widen the range, or the histograms"
                )
        return found

    def describe(self) -> dict[str, Any]:
        """The numbers of `topics.json`. Those that cannot be trusted are None."""
        names = ("kappa_ab", "kappa_ba", "fraction_a", "fraction_b")
        empty = dict.fromkeys(("value", "error", "interval_68", "interval_95"))
        record: dict[str, Any] = {name: dict(empty) for name in names}
        if self.kappas is not None:
            intervals = [*self.kappas.intervals, *self.kappas.fractions]
            record = {
                name: asdict(interval) for name, interval in zip(names, intervals, strict=True)
            }
        for name, bound in zip(names, self.upper_bound_only, strict=False):
            record[name]["upper_bound_only"] = bound if self.kappas else None
        goodness, chains = self.goodness, self.estimate.chains if self.estimate else ()
        return record | {
            "method": self.settings.method,
            "converged": self.problem is None,
            "problem": self.problem,
            "diagnostics": {
                "deviance": goodness.deviance,
                "ndf": goodness.ndf,
                "p_value": goodness.p_value,
                "error_scale": np.sqrt(goodness.dispersion),
                "gain_over_constant_ratio": self.gain,
                "fitted_range": [self.counts.low[0], self.counts.high[-1]],
                "fitted_bins": len(self.counts.fitted),
                "effective_entries": self.counts.everywhere.sum(axis=1),
                "negative_bins": [int((s.values < 0).sum()) for s in self.counts.samples],
                "rhat": max((c.rhat for c in chains), default=None),
                "ess": min((c.ess for c in chains), default=None),
                "steps": [c.steps[-1] for c in chains],
                **(self.estimate.details if self.estimate else {}),
            },
        }


def fit_histograms(a: Any, b: Any, settings: FitSettings) -> TopicFit:
    """Fit the UHI histograms `a`, the quark-enriched sample, and `b`."""
    counts = prepare(Binned.of(a, "A"), Binned.of(b, "B"), settings.range)
    # The matrices are tiny, so BLAS threads would only spin.
    with threadpool_limits(1, "blas"):
        return _fit(counts, settings)


def _fit(counts: Counts, settings: FitSettings) -> TopicFit:
    for_ratio, for_method = np.random.default_rng(settings.seed).spawn(2)
    ratio = RatioFit(counts, settings, for_ratio)
    gain = ratio.gain
    if gain < MIN_GAIN and not _misfit(counts, ratio.goodness):
        problem = (
            f"A and B cannot be told apart: a varying ratio gains {max(gain, 0):.1f} in deviance "
            f"over a constant one, and {MIN_GAIN} is needed. Use samples whose quark fractions "
            "differ, more jets, or an observable that separates better."
        )
        return TopicFit(settings, counts, ratio.goodness, gain, problem)

    is_ratio = settings.method == "ratio"
    method = pkgutil.resolve_name(ESTIMATORS[settings.method])
    fit: Estimator = ratio if is_ratio else method(counts, settings, for_method)
    if misfit := _misfit(counts, fit.goodness):
        return TopicFit(settings, counts, fit.goodness, gain, misfit)
    estimate = fit.estimate()
    kappas = Kappas(estimate.kappa, estimate.plateau)
    if refusal := _unconverged(estimate) or _no_anchor(kappas):
        return TopicFit(settings, counts, fit.goodness, gain, refusal, estimate)

    # Whether the ratio has levelled off is a fact about the data, which only the ratio fit sees.
    falling = [True, True]
    if is_ratio:
        falling = kappas.still_falling
    elif estimate.chains and not _misfit(counts, ratio.goodness):
        curve = ratio.estimate()
        falling = Kappas(curve.kappa, curve.plateau).still_falling
    return TopicFit(
        settings, counts, fit.goodness, gain, None, estimate, kappas, (falling[0], falling[1])
    )


def _misfit(counts: Counts, goodness: Goodness) -> str | None:
    filled = int((counts.n.sum(axis=0) > 0).sum())
    if goodness.deviance <= MAX_DEVIANCE * filled:
        return None
    worst = np.argsort(-goodness.by_bin)[:4]
    named = ", ".join(
        f"{counts.low[i]:g} to {counts.high[i]:g} ({goodness.by_bin[i]:.0f})" for i in worst
    )
    return (
        "the model does not describe the samples: "
        f"the deviance is {goodness.deviance / filled:.0f} "
        f"a bin, against a limit of {MAX_DEVIANCE}. The worst bins are {named}. Look at the ratio "
        "in the figures, and use --range to leave out where it turns "
        f"round{_turning_range(counts)}."
    )


def _turning_range(counts: Counts) -> str:
    """A suggestion: the span between the ratio's best-measured maximum and minimum."""
    log_ratio = counts.direction * np.log(np.divide(*((counts.n + 0.5) / counts.exposure)))
    error = np.sqrt((1 / (counts.n + 0.5)).sum(axis=0))
    middle = int(np.searchsorted(np.cumsum(counts.pooled), 0.5))
    first = int(np.argmax((log_ratio - 2 * error)[: middle + 1]))
    last = middle + int(np.argmin((log_ratio + 2 * error)[middle:]))
    if last - first < 2 or last - first == len(error) - 1:
        return ""
    return f" (try --range {counts.low[first]:g} {counts.high[last]:g})"


def _unconverged(estimate: Estimate) -> str | None:
    for chains in estimate.chains:
        if not chains.converged:
            return (
                f"the chains did not converge in {chains.steps[-1]:,} steps: R-hat is "
                f"{chains.rhat:.3f} (it must be under {MAX_RHAT}) and the effective sample size is "
                f"{chains.ess:.0f} (it must be over {MIN_ESS}). Raise --max-steps with the default "
                "schedule, or use fewer components or another method."
            )
    return None


def _no_anchor(kappas: Kappas) -> str | None:
    for name, limit in zip(("κ_AB", "κ_BA"), np.quantile(kappas.draws, 0.975, axis=0), strict=True):
        if limit >= 1:
            return (
                f"{name} is compatible with 1: in the fitted range, one sample nowhere clearly "
                "exceeds the other, so the topics are not defined. Widen --range, or use more jets."
            )
    return None
