"""The numerical parts, each against SciPy or a known answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, signal, stats

import qganalysis as qg
from qganalysis.topics import elementary, ratio_model, skewnormal_model
from qganalysis.topics.convergence import diagnose
from qganalysis.topics.sampling import sample_until_converged
from qganalysis.topics.spectrum import Spectrum
from qganalysis.workflow.event_statistics import means_and_covariance, one_hot


@given(st.floats(-699, 699))
def test_exp_and_log(x):
    assert elementary.exp(x) == pytest.approx(np.exp(x), rel=2e-15, abs=0)
    assert elementary.log(np.exp(x)) == pytest.approx(np.log(np.exp(x)), rel=2e-15, abs=1e-300)


@given(st.integers(0, 2**32))
def test_skewnormal_deviance_and_gradient(seed):
    rng = np.random.default_rng(seed)
    theta = rng.uniform([-1, 0.6, -5, 0.1, 0.1], [1, 1.5, 5, 0.5, 0.5], (3, 5))
    x = np.linspace(-1.5, 1.5, 25)
    nodes, exposure = np.array([[x, np.full(25, 0.125)]]), np.full((2, 25), 1e3)
    n = rng.poisson(30, (2, 25)).astype(float)

    def by_scipy(flat):
        mu, sigma, skew, *alphas = flat.reshape(3, 5).T
        expected = 125 * np.array(alphas) @ stats.skewnorm.pdf(x[:, None], skew, mu, sigma).T
        return 2 * np.sum(stats.poisson.logpmf(n, n) - stats.poisson.logpmf(n, expected))

    gradient = np.empty((3, 5))
    found = skewnormal_model.deviance_and_gradient(
        theta, nodes, n, exposure, skewnormal_model.TABLES, gradient
    )
    assert found == pytest.approx(by_scipy(theta.ravel()), rel=1e-6)
    np.testing.assert_allclose(
        gradient.ravel(), optimize.approx_fprime(theta.ravel(), by_scipy), rtol=1e-3, atol=0.05
    )


@given(st.integers(0, 2**32))
def test_the_ratio_curve_falls_between_its_plateaus(seed):
    theta = np.r_[0.2, 0.7, np.random.default_rng(seed).normal(0, 0.7, 11)]
    matrix = ratio_model.design(np.linspace(-8, 8, 99))
    *u, lo, hi = ratio_model.curves(ratio_model.to_walker(theta[None], matrix), matrix)[0]
    assert (lo, hi) == pytest.approx((0.2, 0.7))
    assert (np.diff([hi, *u, lo]) <= 1e-12).all()
    assert u[49] == pytest.approx(0.2 + 0.5 / (1 + np.exp(theta[2])))


def test_effective_size_and_rhat_of_a_known_process():
    chain = signal.lfilter(
        [1], [1, -0.8], np.random.default_rng(0).normal(size=(500, 4, 20)), axis=0
    )[100:]
    rhat, ess = diagnose(chain)
    assert rhat < 1.01
    assert ess == pytest.approx(chain.size * 0.2 / 1.8, rel=0.15)
    chain[:, 0] += 2
    assert diagnose(chain)[0] > 1.05


def test_the_sampler_draws_from_a_curved_distribution():
    def log_probability(theta):
        return -0.5 * (theta[:, 0] ** 2 + ((theta[:, 1] - theta[:, 0] ** 2) / 0.5) ** 2)

    rng = np.random.default_rng(0)
    chains = sample_until_converged(
        log_probability, np.copy, rng.normal(0, 0.01, (80, 2)), 6000, 10**5, rng
    )
    x, y = chains.theta[::7].T
    assert chains.converged
    assert min(stats.kstest(z, "norm").pvalue for z in (x, (y - x**2) / 0.5)) > 1e-3
    assert stats.kstest(1.3 * x, "norm").pvalue < 1e-3


def test_a_ratio_is_rebinned_through_its_parts():
    edges = np.array([0.0, 1, 3])
    top, bottom = (
        Spectrum(edges, np.array(v), np.diag([0.01, 0.01])) for v in ([2.0, 6], [1.0, 2])
    )
    ratio = top.rebinned(2) / bottom.rebinned([0, 3])
    assert ratio.values == pytest.approx([14 / 5])
    assert ratio.errors == pytest.approx([14 / 5 * np.sqrt(0.05 / 14**2 + 0.05 / 5**2)])
    with pytest.raises(qg.InputError, match="ratios do not add"):
        (top / bottom).rebinned(2)
    with pytest.raises(qg.InputError, match="nearest edge is 1"):
        top.rebinned([0, 1.2])


def test_the_covariance_is_that_of_resampled_events():
    rng = np.random.default_rng(0)
    events = [rng.integers(0, 300, 900), rng.integers(100, 400, 500)]
    shared, edges = rng.normal(size=400), np.array([-1.0, 0, 1])
    values = [one_hot(shared[event] + rng.normal(0, 0.3, len(event)), edges) for event in events]
    weights = [rng.uniform(0.5, 2, len(event)) for event in events]
    _, covariance = means_and_covariance(values, weights, events)
    replicas = [
        np.concatenate(
            [
                np.average(v.toarray(), 0, w * times[e])
                for v, w, e in zip(values, weights, events, strict=True)
            ]
        )
        for times in rng.poisson(1, (4000, 400))
    ]
    np.testing.assert_allclose(
        covariance, np.cov(replicas, rowvar=False), atol=0.06 * covariance.max()
    )
    assert covariance[0, 2] > 0.15 * covariance[0, 0]
