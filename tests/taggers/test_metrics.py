import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import ensemble, metrics, tree

import qganalysis as qg
from qganalysis.taggers.bdt import gini_importance
from qganalysis.taggers.data import Examples, JetData
from qganalysis.taggers.forest import Forest
from qganalysis.taggers.weights import positive, with_equal_spectra


def gaussian_scores(seed, n):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % 2
    return rng.normal(labels), labels, rng.uniform(0.2, 2, n)


@given(st.integers(0, 2**32), st.booleans())
def test_auc_is_scikit_learns(seed, tied):
    scores, labels, weights = gaussian_scores(seed, 200)
    scores = np.round(scores) if tied else scores
    for signal in ("quark", "gluon"):
        assert qg.evaluate(scores, labels, weights, signal=signal).auc == pytest.approx(
            metrics.roc_auc_score(labels, scores, sample_weight=weights)
        )


def test_rejection_and_significance_for_each_signal():
    scores, labels, weights = gaussian_scores(0, 100_000)
    scores *= np.where(labels, 1, 0.5)
    quark, gluon = (
        qg.evaluate(scores, labels, weights, signal=signal) for signal in ("quark", "gluon")
    )
    assert quark.describe()["rejection_50"] == pytest.approx(1 / stats.norm.sf(2), rel=0.1)
    assert gluon.significance[49] == pytest.approx(0.5 / np.sqrt(stats.norm.sf(1)), rel=0.03)
    assert (quark.thresholds[49], gluon.thresholds[49]) == pytest.approx((1, 0), abs=0.03)


def test_the_error_is_the_spread_and_knows_about_events():
    spread = np.std(
        [
            metrics.roc_auc_score(y, s, sample_weight=w)
            for s, y, w in (gaussian_scores(k, 1000) for k in range(200))
        ]
    )
    repeated = [np.repeat(values, 4) for values in (*gaussian_scores(0, 1000), np.arange(1000))]
    assert qg.evaluate(*repeated).auc_error == pytest.approx(spread, rel=0.25)
    assert qg.evaluate(*repeated[:3]).auc_error < 0.65 * spread


def test_gini_importance_of_a_classification_tree_is_scikit_learns():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(2000, 3)).astype(np.float32), rng.uniform(0.5, 2, 2000)
    classes = (x @ [1, 0.5, 0] + rng.normal(size=2000) > 0).astype(int)
    fitted = tree.DecisionTreeClassifier(max_depth=4, random_state=0).fit(x, classes, weights)
    np.testing.assert_allclose(
        gini_importance([fitted.tree_], x, classes, weights),
        fitted.feature_importances_ / fitted.feature_importances_.max(),
    )

    boosted = ensemble.GradientBoostingClassifier(n_estimators=5, learning_rate=1, init="zero").fit(
        x, classes
    )
    trees = [e.tree_ for e in boosted.estimators_[:, 0]]
    forest = Forest.join(
        [
            (
                t.feature,
                t.threshold,
                t.children_left,
                t.children_right,
                0 * t.feature,
                t.value[:, 0, 0],
            )
            for t in trees
        ],
        0,
    )
    np.testing.assert_allclose(forest.predict(x), boosted.predict_proba(x)[:, 1])


def examples(pt, classes, weights):
    data = JetData(
        {"pt": pt, "eta": np.sin(np.arange(len(pt)))}, {}, np.zeros(1), {"observables": {}}
    )
    return Examples(data, np.arange(len(pt)), classes, weights)


def test_negative_weights_become_positive_with_the_same_distribution():
    rng = np.random.default_rng(0)
    pt = rng.uniform(100, 200, 40_000)
    signs = np.where(rng.random(len(pt)) < 0.4 * (pt > 150), -1.0, 1.0)
    weights = positive(examples(pt, np.arange(len(pt)) % 2, signs), 0).weights
    assert weights.min() >= 0
    assert np.average(pt, weights=weights) == pytest.approx(np.average(pt, weights=signs), abs=1)
    assert abs(pt.mean() - np.average(pt, weights=signs)) > 15


def test_reweighting_leaves_no_power_in_pt():
    classes = np.arange(40_000) % 2
    pt = 100 + np.random.default_rng(0).exponential(30 + 30 * classes)
    assert metrics.roc_auc_score(classes, pt) > 0.65
    weights = with_equal_spectra(examples(pt, classes, np.ones(len(pt)))).weights
    assert metrics.roc_auc_score(classes, pt, sample_weight=weights) == pytest.approx(
        0.5, abs=0.005
    )
