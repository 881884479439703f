"""The method's main assumption, tested with labels: quarks, and gluons, are alike in both
samples.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from qganalysis.topics.counts import Binned
from qganalysis.topics.fit import TopicFit

Pair = tuple[Binned, Binned]
ByLabel = Mapping[str, Pair]


def added(first: Binned, second: Binned) -> Binned:
    return replace(
        first, values=first.values + second.values, variances=first.variances + second.variances
    )


def _scaled(histogram: Binned, factor: float) -> Binned:
    return replace(
        histogram, values=histogram.values * factor, variances=histogram.variances * factor**2
    )


def pooled(pair: Pair) -> Binned:
    """Both samples together, each counted by its effective size, whatever its weights' scale."""
    return added(*(_scaled(h, h.values.sum() / max(h.variances.sum(), 1e-300)) for h in pair))


def comparison_inputs(by_label: ByLabel) -> dict[str, Pair]:
    """The labelled jets as they are, and as they would be if both samples had the same shapes."""
    actual = [added(q, g) for q, g in zip(by_label["quark"], by_label["gluon"], strict=True)]
    shapes = {label: pooled(pair) for label, pair in by_label.items()}
    ideal = []
    for k, own in enumerate(actual):
        values = np.sum(
            [
                by_label[label][k].values.sum() * s.values / s.values.sum()
                for label, s in shapes.items()
            ],
            axis=0,
        )
        ideal.append(
            replace(
                own,
                values=values,
                variances=np.abs(values) * own.variances.sum() / own.values.sum(),
            )
        )
    return {
        "labelled jets only": (actual[0], actual[1]),
        "with shared shapes": (ideal[0], ideal[1]),
    }


def _difference(pair: Pair) -> dict[str, Any]:
    totals = [h.values.sum() for h in pair]
    sizes = [
        total**2 / max(h.variances.sum(), 1e-300) for h, total in zip(pair, totals, strict=True)
    ]
    if min(sizes) < 20:
        return {"p_value": None}
    shares = [h.values / total for h, total in zip(pair, totals, strict=True)]
    common = np.average(shares, axis=0, weights=sizes)
    used = common * min(sizes) >= 5
    chi2 = np.sum((shares[0] - shares[1])[used] ** 2 / common[used]) / (1 / sizes[0] + 1 / sizes[1])
    ndf = max(int(used.sum()) - 1, 1)
    centres = (pair[0].edges[1:] + pair[0].edges[:-1]) / 2
    means = [np.average(centres, weights=share[:-1]) for share in shares]
    return {
        "mean_a": means[0],
        "mean_b": means[1],
        "chi2": chi2,
        "ndf": ndf,
        "p_value": chdtrc(ndf, chi2),
    }


def describe_label_check(
    by_label: ByLabel, nominal: TopicFit, fits: Mapping[str, TopicFit]
) -> dict[str, Any]:
    """How each class differs between the samples, and what that does to the two fractions."""
    whole, actual, ideal = (
        np.array([f.value for f in fit.kappas.fractions]) if fit.kappas else np.full(2, np.nan)
        for fit in (nominal, fits["labelled jets only"], fits["with shared shapes"])
    )
    return {
        **{label: _difference(pair) for label, pair in by_label.items()},
        "fractions_with_shared_shapes": ideal,
        "shift_from_sample_dependence": actual - ideal,
        "shift_from_unmatched_jets": whole - actual,
    }
