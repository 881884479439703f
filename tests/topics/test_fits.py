import csv

import hist
import numpy as np
import pytest
import uproot
from scipy import stats
from topic_toys import never_levelling_toy, well_filled_toy

import qganalysis as qg
from qganalysis.plotting.labels import axis_labels

#: The thesis's κ, and how closely each must be reproduced.
PUBLISHED = {
    "pp80": ((0.228, 0.490), (0.015, 0.006)),
    "pbpb80_0_10_wide": ((0.442, 0.543), (0.045, 0.008)),
}


def thesis(samples, name):
    file = samples / "histograms" / "pyquen" / "pt80100.csv"
    return f"{file}:{name}_photonjet", f"{file}:{name}"


def gaussians(seed=0, size=1e5, fractions=(0.8, 0.3), edges=None):
    """Mixtures of well separated Gaussians: κ = 0.2 / 0.7 and 0.3 / 0.8."""
    edges = np.linspace(-4, 8, 41) if edges is None else edges
    q, g = (np.diff(stats.norm.cdf(edges, mean)) for mean in (0, 4))
    pair = [hist.Hist(hist.axis.Variable(edges), storage=hist.storage.Weight()) for _ in fractions]
    for histogram, f, rng in zip(
        pair, fractions, np.random.default_rng(seed).spawn(2), strict=True
    ):
        histogram[...] = np.repeat(rng.poisson(size * (f * q + (1 - f) * g))[:, None], 2, axis=1)
    return pair


def assert_near(result, truth=(2 / 7, 3 / 8), errors=3.5):
    for found, kappa in zip((result.kappa_ab, result.kappa_ba), truth, strict=True):
        assert abs(found.value - kappa) < errors * found.error < 0.1


@pytest.mark.parametrize("name", PUBLISHED)
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 10))]
)
def test_skewnormal_gives_the_published_kappas(samples, name, seed):
    result = qg.fit_topics(*thesis(samples, name), method="skewnormal", seed=seed)
    for found, value, tolerance in zip(
        (result.kappa_ab, result.kappa_ba), *PUBLISHED[name], strict=True
    ):
        assert found.value == pytest.approx(value, abs=tolerance)
    diagnostics = result.describe()["diagnostics"]
    assert diagnostics["deviance"] == pytest.approx(247.8 if name == "pp80" else 194.9, abs=0.5)
    assert diagnostics["rhat"] < 1.05
    assert diagnostics["ess"] > 400


@pytest.mark.slow
def test_the_thesis_schedule_runs_as_stated_and_is_judged_like_any_other(samples):
    try:
        result = qg.fit_topics(*thesis(samples, "pp80"), method="skewnormal", schedule="thesis")
    except qg.UntrustworthyError as error:
        result = error.result
    (chains,) = result.fit.estimate.chains
    assert (chains.steps[-1], chains.burn_in, chains.watched[0, ..., 0].size) == (
        35_000,
        30_000,
        100,
    )
    assert (result.fit.kappas is not None) == (chains.rhat < 1.05 and chains.ess > 400)
    assert np.median(result.fit.estimate.kappa, axis=0) == pytest.approx((0.228, 0.490), abs=0.015)


def test_ratio_on_the_thesis_histograms(samples):
    result = qg.fit_topics(*thesis(samples, "pp80"), cross_checks="anchor")
    assert (result.kappa_ab.value, result.kappa_ba.value) == pytest.approx(
        (0.214, 0.495), abs=0.006
    )
    assert result.fit.upper_bound_only == (True, True)
    assert [truth.value for truth in result.labelled] == pytest.approx([0.926, 0.422], abs=0.001)
    assert result.cross_checks["anchor"].kappas.central[0] > result.kappa_ab.value


def test_atlas_fails_over_its_full_range_only(samples):
    file = samples / "histograms" / "atlas_nch_700_800.csv"
    for method in ("ratio", "anchor"):
        with pytest.raises(
            qg.UntrustworthyError, match=r"worst bins are 59\.5 to 63\.5.*try --range "
        ):
            qg.fit_topics(f"{file}:forward", f"{file}:central", method=method)
    result = qg.fit_topics(f"{file}:forward", f"{file}:central", range=(3.5, 51.5))
    assert (result.kappa_ab.value, result.kappa_ba.value) == pytest.approx((0.81, 0.84), abs=0.01)
    assert "errors are widened" in result.notes[0]


def test_demixing_gives_the_published_distributions(samples):
    folder = samples / "histograms" / "pyquen"
    with (folder / "published_topics.csv").open() as file:
        rows = list(csv.DictReader(file))
    for system, (kappas, _) in zip(("pp", "pbpb"), PUBLISHED.values(), strict=True):
        for name in ("shape", "frag", "mass", "splitting"):
            stem = f"{folder}/{name}_jetpt80100_trackpt0_{system}.csv:" + "xi_" * (name == "frag")
            topics = qg.demix(
                kappas, f"{stem}photonjet", f"{stem}dijet", per_jet=name in ("shape", "frag")
            )
            for number, topic in enumerate(topics, 1):
                theirs = np.array(
                    [
                        float(r[f"topic{number}"])
                        for r in rows
                        if (r["system"], r["observable"]) == (system, name)
                    ]
                )
                # The published z_g densities integrate to 0.2; κ is given to three digits.
                theirs *= 5 if name == "splitting" else 1
                np.testing.assert_allclose(
                    topic.values, theirs, atol=1e-3 * theirs.max(), err_msg=f"{system} {name}"
                )


@pytest.mark.parametrize("method", ["ratio", "skewnormal", "anchor"])
def test_every_method_finds_a_known_mixture(method):
    result = qg.fit_topics(*gaussians(size=2e4), method=method, components=2)
    assert_near(result)
    assert result.fraction_a.value == pytest.approx(0.8, abs=3.5 * result.fraction_a.error)
    assert result.fraction_b.value == pytest.approx(0.3, abs=3.5 * result.fraction_b.error)


def test_scale_orientation_and_normalisation_change_nothing():
    a, b = gaussians()
    expected = qg.fit_topics(a, b)
    turned = []
    for sample, factor in ((a, 1e-9), (b, 1 / b.sum().value)):
        turned.append(
            hist.Hist(
                hist.axis.Variable(-1e4 - 1e-3 * sample.axes[0].edges[::-1]),
                storage=hist.storage.Weight(),
            )
        )
        turned[-1][...] = (sample * factor).view()[::-1]
    found = qg.fit_topics(*turned)
    assert found.kappa_ab.value == pytest.approx(
        expected.kappa_ab.value, abs=0.3 * expected.kappa_ab.error
    )
    assert found.kappa_ba.error == pytest.approx(expected.kappa_ba.error, rel=0.15)
    assert expected.fit.upper_bound_only == (False, False)


@pytest.mark.parametrize(
    "edges", [np.linspace(-4, 8, 20_001), np.array([-9, -1, 0, 1, 3, 4, 5, 12.0])]
)
def test_very_fine_and_coarse_uneven_bins(edges):
    assert_near(qg.fit_topics(*gaussians(edges=edges)))


def test_flow_bins_and_the_range_do_not_change_the_normalisation():
    a, b = gaussians()
    assert_near(qg.fit_topics(a[:5.0j], b[:5.0j]))
    assert_near(qg.fit_topics(a, b, range=(-0.5, 5)))


def test_the_seed_alone_decides_the_result():
    first = qg.fit_topics(*gaussians(), seed=3).describe()
    np.random.seed(1)  # noqa: NPY002
    assert str(qg.fit_topics(*gaussians(), seed=3).describe()) == str(first)
    assert qg.fit_topics(*gaussians(), seed=4).kappa_ab.value != first["kappa_ab"]["value"]


def test_intervals_cover_and_narrower_ones_would_not():
    pulls = []
    for seed in range(24):
        toy = well_filled_toy(seed)
        found = qg.fit_topics(toy.a, toy.b).kappas.intervals
        pulls += [
            (i.value - k) / i.error
            for i, k, good in zip(found, toy.kappa, toy.well_filled, strict=True)
            if good
        ]
    assert stats.kstest(pulls, "norm").pvalue > 0.01
    assert 0.7 < np.std(pulls) < 1.3
    assert stats.chi2.sf(np.sum(np.square(pulls) * 4), len(pulls)) < 1e-4


def test_a_ratio_that_never_levels_off_is_an_upper_bound():
    toy = never_levelling_toy(1, "Gaussian")
    result = qg.fit_topics(toy.a, toy.b)
    assert result.fit.upper_bound_only == (True, True)
    low, high = result.kappa_ab.interval_95
    assert low < toy.kappa[0] < high
    assert result.kappa_ab.value - low > high - result.kappa_ab.value


def test_samples_that_cannot_be_told_apart():
    for seed in range(20):
        with pytest.raises(qg.UntrustworthyError, match="cannot be told apart"):
            qg.fit_topics(*gaussians(seed, fractions=(0.5, 0.5)))


def test_chains_that_have_not_converged():
    with pytest.raises(qg.UntrustworthyError, match="did not converge") as caught:
        qg.fit_topics(*gaussians(), max_steps=40)
    assert caught.value.result.describe()["kappa_ab"]["value"] is None


def test_bad_histograms():
    a, b = gaussians()
    with_nan, unweighted = a.copy(), hist.Hist(a.axes[0]).fill([1.0], weight=[2.0])
    with_nan.view().value[3] = np.nan
    for bad, message in (
        (a[::2j], "different bin edges"),
        (with_nan, "NaN"),
        (a * 0, "is empty"),
        (unweighted, "without their variances"),
        (3, "not a one-dimensional"),
    ):
        with pytest.raises(qg.InputError, match=message):
            qg.fit_topics(bad, b)


def test_reducibility_turns_topic_fractions_into_quark_fractions():
    """Quarks and gluons that each hold some of the other's shape, as for the width."""
    quark, gluon = 0.85, 0.25
    a, b = gaussians(size=1e6, fractions=[f * quark + (1 - f) * gluon for f in (0.75, 0.35)])
    plain = qg.fit_topics(a, b, kind="colour")
    assert plain.quark_fractions is None
    assert plain.describe()["fraction_meaning"] == "topic"
    assert plain.fraction_a.value == pytest.approx(0.70, abs=0.005)
    for given in (gaussians(1, 1e6, (quark, gluon)), ((1 - quark) / (1 - gluon), gluon / quark)):
        found = qg.fit_topics(a, b, kind="colour", reducibility=given).quark_fractions
        assert [f.value for f in found] == pytest.approx([0.75, 0.35], abs=0.008)


def test_bins_of_two_dimensional_histograms():
    pairs = [gaussians(1), gaussians(2, fractions=(0.9, 0.5))]
    both = [
        hist.Hist(
            hist.axis.Variable([80, 100, 140], name="pt"),
            pairs[0][0].axes[0],
            storage=hist.storage.Weight(),
        )
        for _ in range(2)
    ]
    for k, histogram in enumerate(both):
        histogram[...] = np.stack([pair[k].view() for pair in pairs])
    bins = qg.fit_topics(*both, bins={"pt": [80, 100, 140]}, workers=1, progress=False).bins
    assert_near(bins[80, 100])
    assert_near(bins[100, 140], (0.1 / 0.5, 0.5 / 0.9))


def test_demixed_covariance_is_the_spread_of_repeated_experiments():
    """For the fitted observable itself, where κ and the histograms are correlated."""
    edges = np.array([-9, -1, 0, 1, 3, 4, 5, 12.0])
    results = [qg.fit_topics(*gaussians(seed, edges=edges)) for seed in range(40)]
    topics = [result.distributions["x"].topic1 for result in results]
    spread = np.std([topic.values for topic in topics], axis=0)
    np.testing.assert_allclose(
        np.mean([topic.errors for topic in topics], axis=0), spread, rtol=0.35
    )
    # Taking κ as independent overstates the error in the anchor's bins.
    independent = qg.demix(results[0], *gaussians(0, edges=edges))[0]
    assert independent.errors[-3] > 1.1 * topics[0].errors[-3]
    assert abs(topics[0].widths @ topics[0].covariance @ topics[0].widths) < 1e-9


def test_a_demixed_histogram_that_lacks_jets_is_never_taken_for_whole():
    whole = gaussians()
    part = [
        hist.Hist(hist.axis.Variable(h.axes[0].edges[:31]), storage="weight", data=h.view()[:30])
        for h in whole
    ]
    given = dict(zip("ab", part, strict=True))
    with pytest.raises(qg.InputError, match=r"demix.part.complete=false"):
        qg.fit_topics(*whole, demix={"part": given})
    found = qg.fit_topics(*whole, demix={"part": given | {"complete": False}}).distributions
    np.testing.assert_allclose(
        found["part"].topic2.values, found["x"].topic2.values[:30], atol=1e-12
    )


def test_histograms_as_an_analysis_stores_them(cli, tmp_path):
    with uproot.recreate(tmp_path / "results.root") as file:
        for folder, histogram in zip(("gamma", "incl"), gaussians(), strict=True):
            histogram.axes[0].label = "m_{jet} (GeV/#it{c}^{2})"
            file[f"{folder}/hN"] = file[f"{folder}/hMass"] = histogram
        file["scaled"] = (0.37 * histogram.values(), histogram.axes[0].edges)
    a, b, scaled = (f"{tmp_path}/results.root:{name}" for name in ("gamma/hN", "incl/hN", "scaled"))
    printed = cli(
        "topics",
        a,
        b,
        "--demix",
        "hMass",
        "--set",
        "demix.hMass.complete=true",
        "-o",
        tmp_path / "fit",
    ).stdout
    assert printed.startswith("hN, by")
    assert "fraction of gamma = 0." in printed
    found = qg.read_topics(tmp_path / "fit").distributions
    np.testing.assert_allclose(found["hMass"].topic1.values, found["hN"].topic1.values)
    assert axis_labels(found["hN"].a.label)[0] == r"$\mathrm{m_{jet}\ (GeV/\mathit{c}^{2})}$"
    with pytest.raises(qg.InputError, match="not whole counts, but no errors"):
        qg.fit_topics(a, scaled)
    with pytest.raises(qg.InputError, match="give them to `topics`"):
        qg.inspect(tmp_path / "results.root")
