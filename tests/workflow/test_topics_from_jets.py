import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

import qganalysis as qg


@pytest.fixture(scope="module")
def fitted(tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("topics")
    return qg.fit_topics(
        *tables, folder, bins={"pt": [200, 220, 260]}, workers=2, progress=False
    ), folder


def test_fractions_stand_near_the_labelled_ones(fitted):
    result, _ = fitted
    for own in (result, *result.bins.values()):
        for found, truth in zip(own.quark_fractions, own.labelled, strict=True):
            assert found.interval_95[0] < truth.value < found.interval_95[1]


def test_demixed_distributions_follow_the_labelled_ones(fitted):
    for name in ("shape", "fragmentation", "mass"):
        own = fitted[0].distributions[name]
        apart = np.abs(own.quark.values - own.gluon.values).sum()
        assert np.abs(own.topic1.values - own.quark.values).sum() < 0.2 * apart
        assert np.abs(own.topic2.values - own.gluon.values).sum() < 0.2 * apart
        scale = np.abs(own.topic1.covariance).max()
        assert np.linalg.eigvalsh(own.topic1.covariance).min() > -1e-9 * scale


def test_jets_without_a_value_stay_in_the_normalisation(fitted, tables):
    zg = fitted[0].distributions["zg"].b
    assert zg.widths @ zg.values == pytest.approx(
        1 - tables[1].summary["missing"]["zg"] / tables[1].summary["jets"], abs=1e-3
    )


def test_the_folder_holds_the_same_result(fitted):
    result, folder = fitted
    stored = qg.read_topics(folder)
    assert stored.summary["kappa_ab"]["value"] == result.kappa_ab.value
    assert stored.summary["bins"][1]["fraction_b"]["interval_68"] == list(
        result.bins[220, 260].fraction_b.interval_68
    )
    expected = result.distributions["mass"].topic2
    np.testing.assert_array_equal(
        stored.distributions["mass"].topic2.covariance, expected.covariance
    )
    for file in ("topics.root", "topics.csv"):
        histogram = qg.read_histogram(f"{folder}/{file}:mass_topic2")
        np.testing.assert_allclose(
            [histogram.values(), histogram.variances()],
            [expected.values, expected.errors**2],
            rtol=1e-8,
        )


def test_modification_of_one_bin_over_another(fitted, tmp_path):
    result, folder = fitted
    edges = [0, 10, 20, 40]
    ratios = qg.modification(
        folder / "bins" / "220_260", result.bins[200, 220], tmp_path, rebin={"mass": edges}
    )
    top, bottom = (
        np.add.reduceat(own.distributions["mass"].topic1.values[:40], edges[:-1])
        for own in reversed(result.bins.values())
    )
    np.testing.assert_allclose(ratios["mass"].topic1.values, top / bottom)
    assert ratios["mass"].quark.values[0] < 1 < ratios["mass"].quark.values[2]
    assert (tmp_path / "plots" / "modification_shape.pdf").exists()


def test_hepdata(tables, tmp_path):
    result = qg.fit_topics(*tables, tmp_path / "topics", demix="shape")
    archive = qg.export_hepdata(tmp_path / "topics", tmp_path / "hepdata")
    validator = Path(sys.executable).with_name("hepdata-validate")
    checked = subprocess.run([validator, "--archive", archive], capture_output=True, text=True)
    assert f"{archive} is valid." in checked.stdout, checked.stdout
    table = yaml.safe_load((tmp_path / "hepdata" / "topics_of_shape.yaml").read_text())
    values = [float(row["value"]) for row in table["dependent_variables"][1]["values"]]
    np.testing.assert_allclose(values, result.distributions["shape"].topic2.values, rtol=1e-4)


def test_a_colour_observable_needs_a_reducibility(tables):
    plain = qg.fit_topics(*tables, observable="width", demix=[])
    assert plain.describe()["quark_fraction_a"] is None
    corrected = qg.fit_topics(*tables, observable="width", demix=[], reducibility=tables[1])
    truth = plain.labelled[0].value
    assert abs(plain.fraction_a.value - truth) > 0.1
    assert corrected.quark_fractions[0].value == pytest.approx(
        truth, abs=3 * corrected.quark_fractions[0].error
    )


def test_swapped_samples_are_not_called_quarks(tables):
    assert "Swap A and B" in qg.fit_topics(*tables[::-1], demix=[]).caveat


def test_photons_that_split_do_not_pass_for_quark_jets(tables):
    """As histograms they cannot be taken out, so there the name of quark fraction is withheld."""
    result = qg.fit_topics(*(f"{table.folder}/histograms.root:n_pf" for table in tables))
    assert result.kappa_ba.value < 0.1
    assert result.quark_fractions is None
    assert "drops again" in result.caveat


def test_two_halves_of_one_sample(tables, tmp_path):
    with pytest.raises(qg.UntrustworthyError, match="cannot be told apart"):
        qg.fit_topics(tables[1].where("phi < 0"), tables[1].where("phi >= 0"), tmp_path)
    record = json.loads((tmp_path / "topics.json").read_text())
    assert (record["converged"], record["fraction_a"]["value"]) == (False, None)
    assert (tmp_path / "plots" / "ratios.png").exists()


def test_a_score_is_fitted_only_where_its_tagger_did_not_train(tables, tmp_path):
    training = qg.train(tables, model="lda", test_fraction=0.5, progress=False)
    scored = [qg.score(training.tagger, table, tmp_path / str(k)) for k, table in enumerate(tables)]
    result = qg.fit_topics(*scored, observable="score", demix=[])
    assert result.fit.counts.totals[1] == pytest.approx(tables[1].summary["jets"] / 2, rel=0.02)
    assert result.quark_fractions[1].value == pytest.approx(result.labelled[1].value, abs=0.06)


def test_different_pt_spectra(tables):
    with pytest.raises(qg.InputError, match="pT spectra are too different"):
        qg.fit_topics(tables[0].where("pt < 225"), tables[1].where("pt > 215"))


def test_a_learned_score_does_not_hide_swapped_samples(tables):
    options = {
        "learn": {"model": "lda", "members": 1},
        "demix": "mass",
        "workers": 1,
        "progress": False,
    }
    right, wrong = (qg.fit_topics(*pair, **options) for pair in (tables, tables[::-1]))
    assert (right.caveat, wrong.quark_fractions) == (None, None)
    with pytest.raises(qg.InputError, match="quark-like in one result and gluon-like in the other"):
        qg.modification(right, wrong)


def test_a_range_that_hides_the_anchor_does_not_give_quark_fractions(tables):
    assert "outside the fitted bins" in qg.fit_topics(*tables, range=(5, 24), demix=[]).caveat


def test_no_reducibility_changes_no_interval(tables):
    result = qg.fit_topics(*tables, reducibility=(0, 0), demix=[])
    assert result.quark_fractions[0].interval_95 == pytest.approx(result.fraction_a.interval_95)


def test_stored_vectors_are_demixed_per_jet(fitted, tables):
    topic = qg.demix(
        fitted[1], *(f"{table.folder}/histograms.root:fragmentation" for table in tables)
    )[1]
    np.testing.assert_allclose(
        topic.values, fitted[0].distributions["fragmentation"].topic2.values, atol=0.2
    )


def test_a_score_as_a_feature_brings_its_training_events_along(tables, tmp_path):
    first = qg.train(tables[1], model="lda", test_fraction=0.5, progress=False).tagger
    second = qg.train(
        qg.score(first, tables[1], tmp_path), model="lda", features=["score", "ptd"], split_seed=5
    )
    events = tables[1].columns("event")["event"]
    assert not first.trained_on(second.test.column("event")).any()
    assert second.tagger.trained_on(events[first.trained_on(events)]).all()


def test_an_unknown_model_for_a_learned_observable_is_refused(tables):
    with pytest.raises(qg.InputError, match=r"no model 'xgbost'\. Did you mean 'xgboost'"):
        qg.fit_topics(*tables, learn={"model": "xgbost"})
