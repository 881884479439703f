"""Means over jets, and their covariance under resampling of whole events.

A Poisson bootstrap gives each event a random multiplicity of mean and variance one. For weighted
means its covariance is known without drawing: the sum over events of the outer product of each
event's pull on the means. That is what is computed here, so jets of one event, and the bins of
one jet, are as correlated as they really are, even across two samples that share events.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from qganalysis.jets.particles import Array


def one_hot(values: Array, edges: Array) -> sparse.csr_array:
    """(jets, bins): 1 in each jet's bin, and an empty row for a jet outside or with no value."""
    bins = np.searchsorted(edges, values, "right") - 1
    inside = (bins >= 0) & (bins < len(edges) - 1)
    rows = np.r_[0, np.cumsum(inside)]
    return sparse.csr_array((np.ones(rows[-1]), bins[inside], rows), (len(values), len(edges) - 1))


def means_and_covariance(
    quantities: Sequence[sparse.csr_array], weights: Sequence[Array], events: Sequence[Array]
) -> tuple[Array, Array]:
    """The weighted means of the columns of each sample's `quantities`, one sample after another.

    `events` are small integers, equal where two jets share an event.
    """
    count = max(int(event.max(initial=0)) for event in events) + 1
    sums, centring, means = [], [], []
    for values, weight, event in zip(quantities, weights, events, strict=True):
        share = weight / weight.sum()
        by_event = sparse.csr_array((share, (event, np.arange(len(event)))), (count, len(event)))
        sums.append(by_event @ sparse.hstack([values, np.ones((len(event), 1))], "csr"))
        means.append(share @ values)
        centring.append(np.hstack([np.eye(values.shape[1]), -means[-1][:, None]]))
    stacked, centre = sparse.hstack(sums, "csr"), block_diag(*centring)
    return np.concatenate(means), centre @ (stacked.T @ stacked).toarray() @ centre.T
