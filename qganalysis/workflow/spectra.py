"""Making two samples' pT spectra equal.

Jets of one flavour change with pT. Topics assume that they are the same in both samples, so a
difference in the spectra would pass for a difference in flavour.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from qganalysis.errors import InputError
from qganalysis.jets.particles import Array
from qganalysis.taggers.weights import common_spectrum

#: Spectra differ clearly if their mean ln pT does by this much, or their shapes by this share of
#: jets. A shift of 2% moves the mean multiplicity by some 0.02 of its spread.
CLEAR_SHIFT, CLEAR_DISTANCE = 0.02, 0.08
#: With less in common than this, reweighting would describe neither sample.
MIN_OVERLAP = 0.6


def equalise_pt(
    pt: Sequence[Array], weights: Sequence[Array], mode: str
) -> tuple[list[Array], str | None]:
    """A factor on the weight of each sample's jets, and a note unless all of them are one."""
    unchanged = [np.ones(len(weight)) for weight in weights]
    for weight in weights:
        if weight.sum() <= 0:
            raise InputError(f"a sample's weights sum to {weight.sum():g}; it must be positive.")
    if mode == "never":
        return unchanged, None
    shares = [weight / weight.sum() for weight in weights]
    pooled_pt, pooled = np.concatenate(pt), np.concatenate(shares)
    bins = int(np.clip(min(1 / (share @ share) for share in shares) / 300, 2, 30))
    edges = np.quantile(
        pooled_pt, np.linspace(0, 1, bins + 1)[1:-1], weights=np.abs(pooled), method="inverted_cdf"
    )
    cell, sample = np.searchsorted(edges, pooled_pt), np.repeat([0, 1], [len(p) for p in pt])
    factors, overlap = common_spectrum(cell, sample, pooled)

    difference = np.bincount(cell, pooled * (1 - 2 * sample))
    chi2 = np.sum(difference**2 / np.maximum(np.bincount(cell, pooled**2), 1e-300))
    shift = abs(shares[0] @ np.log(pt[0]) - shares[1] @ np.log(pt[1]))
    clear = chdtrc(bins - 1, chi2) < 1e-3 and (shift > CLEAR_SHIFT or 1 - overlap > CLEAR_DISTANCE)
    if mode == "auto" and not clear:
        return unchanged, None
    means = " and ".join(f"{share @ p:.0f}" for share, p in zip(shares, pt, strict=True))
    # Reweighting cannot supply jets to a range in which one sample has none.
    bare = max(
        shares[k][(pt[k] < pt[1 - k].min()) | (pt[k] > pt[1 - k].max())].sum() for k in (0, 1)
    )
    if clear and (overlap < MIN_OVERLAP or bare > 0.05):
        spans = " and ".join(f"{p.min():.0f}–{p.max():.0f}" for p in pt)
        raise InputError(
            "the samples' pT spectra are too different to compare (ranges "
            f"{spans} GeV, means {means} "
            f"GeV, {overlap:.0%} in common): the fit would separate pT, not flavour. "
            "Select the same narrow pT window in both, with --cut."
        )
    factors_by_sample = np.split(factors, [len(pt[0])])
    return factors_by_sample, (
        f"the samples' pT spectra (means {means} GeV) are reweighted to a common one, "
        "and the fractions are those of the reweighted samples"
    )
