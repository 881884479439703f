"""Boosted trees as plain arrays: what a BDT is saved as, and what ONNX gets of any trees."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from qganalysis.jets.particles import Array
from qganalysis.jit import kernel


class Forest(NamedTuple):
    """Nodes of all trees.

    A jet goes left if its input is at most `threshold`; leaves have left −1.
    """

    roots: Array
    feature: Array
    threshold: Array
    left: Array
    right: Array
    missing_left: Array
    #: A leaf's contribution to the log-odds.
    value: Array

    @classmethod
    def join(cls, trees: Sequence[Sequence[Any]], offset: float) -> "Forest":
        """From each tree's fields after `roots`, and the log-odds before the first tree."""
        sizes = [len(tree[0]) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        feature, threshold, left, right, missing_left, value = map(
            np.concatenate, zip(*trees, strict=True)
        )
        shift, is_leaf = np.repeat(roots, sizes), left < 0
        value = value + offset * (shift == 0)
        # Inputs are single precision, so the largest such number not above a threshold acts alike.
        single = threshold.astype(np.float32)
        single = np.where(single > threshold, np.nextafter(single, -np.inf), single)
        left, right = (np.where(is_leaf, -1, child + shift) for child in (left, right))
        return cls(
            roots,
            np.where(is_leaf, 0, feature),
            single,
            left,
            right,
            missing_left.astype(np.int8),
            value,
        )

    def predict(self, x: Array) -> Array:
        return expit(_log_odds(x, *self))

    def to_onnx(self, inputs: int) -> Any:
        from onnx import helper

        from qganalysis.taggers.onnx_export import observables_graph

        tree = np.searchsorted(self.roots, np.arange(len(self.left)), "right") - 1
        start, leaves = self.roots[tree], self.left < 0
        node = np.arange(len(tree)) - start
        attributes: dict[str, Any] = {
            "nodes_treeids": tree,
            "nodes_nodeids": node,
            "nodes_featureids": self.feature,
            "nodes_modes": np.where(leaves, "LEAF", "BRANCH_LEQ"),
            "nodes_values": self.threshold,
            "nodes_truenodeids": np.where(leaves, 0, self.left - start),
            "nodes_falsenodeids": np.where(leaves, 0, self.right - start),
            "nodes_missing_value_tracks_true": self.missing_left,
            "target_treeids": tree[leaves],
            "target_nodeids": node[leaves],
            "target_ids": np.zeros(leaves.sum(), int),
            "target_weights": self.value[leaves],
        }
        lists = {name: values.tolist() for name, values in attributes.items()}
        trees = helper.make_node(
            "TreeEnsembleRegressor",
            ["observables"],
            ["log_odds"],
            domain="ai.onnx.ml",
            n_targets=1,
            **lists,
        )
        return observables_graph([trees], {}, inputs)


@kernel
def _log_odds(
    x: Array,
    roots: Array,
    feature: Array,
    threshold: Array,
    left: Array,
    right: Array,
    missing_left: Array,
    value: Array,
) -> Array:
    total = np.zeros(len(x))
    for jet in range(len(x)):
        for node in roots:
            while left[node] >= 0:
                given = x[jet, feature[node]]
                goes_left = missing_left[node] != 0 if np.isnan(given) else given <= threshold[node]
                node = left[node] if goes_left else right[node]
            total[jet] += value[node]
    return total
