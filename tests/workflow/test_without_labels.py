"""Learned observables, systematics and calibration, on mixtures whose fractions are known."""

import csv
import json

import awkward as ak
import correctionlib
import numpy as np
import pytest

import qganalysis as qg

INPUT = {
    "particles": {name: f"particles.{name}" for name in ("pt", "eta", "phi", "charge", "pid")},
    "rows": "jets",
    "label": "label",
    "label_codes": "quark_is_1",
    "weight": "weight",
}
QUIET = {"workers": 1, "progress": False}


@pytest.fixture(scope="module")
def mix(tables, tmp_path_factory):
    """Makes two tables with 80% and 30% of quarks from the demo's labelled jets."""
    jets = ak.concatenate(
        [table.where("label >= 0").jets(["label", "constituents"]) for table in tables]
    )

    def make(seed=0, fractions=(0.8, 0.3), size=12_000, quark_factor=1.0, **options):
        rng = np.random.default_rng(seed)
        quarks, gluons = (
            iter(rng.permutation(np.flatnonzero(jets.label == label))) for label in (1, 0)
        )
        made = []
        for fraction in fractions:
            rows = [
                next(quarks if is_quark else gluons) for is_quark in rng.random(size) < fraction
            ]
            more = np.where(jets.label[rows] == 1, quark_factor, 1.0)
            array = ak.Array(
                {
                    "particles": jets.constituents[rows],
                    "label": jets.label[rows],
                    "weight": np.ones(size),
                    "more": more,
                }
            )
            given = INPUT | ({"variations": {"=more quarks": "more"}} if quark_factor != 1 else {})
            made.append(
                qg.process(array, tmp_path_factory.mktemp("mixed"), input=given, **QUIET, **options)
            )
        return made

    return make


def test_cwola_finds_the_fractions(mix):
    result = qg.fit_topics(
        *mix(), observable="cwola", demix=[], learn={"members": 1, "epochs": 5}, **QUIET
    )
    for found, truth in zip(result.quark_fractions, (0.8, 0.3), strict=True):
        assert found.value == pytest.approx(truth, abs=0.07)
    assert result.fit.counts.totals.tolist() == [12_000, 12_000]


@pytest.mark.parametrize("model", ["mlp", "xgboost", "lda"])
def test_two_halves_of_one_sample_cannot_be_told_apart_by_any_model(mix, model):
    halves = mix(1, (0.5, 0.5), 4000)
    with pytest.raises(qg.UntrustworthyError, match="cannot be told apart"):
        qg.fit_topics(*halves, learn={"model": model, "members": 1}, demix=[], **QUIET)


def test_without_cross_fitting_they_could(mix):
    halves = mix(1, (0.5, 0.5), 4000)
    tagger = qg.train(
        halves, classes="samples", model="mlp", epochs=60, learning_rate=0.02, progress=False
    )
    data, seen = tagger.test.data, tagger.tagger.trained_on(tagger.test.data["event"])
    first = np.arange(len(data)) < 4000
    scores = tagger.tagger.score_data(data, np.arange(len(data)))
    on_training_jets = qg.evaluate(scores[seen], first[seen])
    assert on_training_jets.auc > 0.5 + 3 * on_training_jets.auc_error
    assert tagger.performance.auc < 0.5 + 3 * tagger.performance.auc_error


def test_systematics_are_carried_through(mix, tmp_path):
    pair = mix(quark_factor=1.5, shifts={"tracks": {"track_loss": 0.05}})
    result = qg.fit_topics(*pair, tmp_path, demix="mass", **QUIET)
    # More quarks in both samples change the fractions as they should, and leave the topics alone.
    change = result.systematics["=more quarks"]
    assert (change["fraction_a"], change["fraction_b"]) == pytest.approx(
        (1.2 / 1.4 - 0.8, 0.45 / 1.15 - 0.3), abs=0.025
    )
    nominal, shifted = (
        own.distributions["n_pf"].topic2 for own in (result, result.variations["tracks"])
    )
    assert shifted.values @ shifted.edges[1:] / (
        nominal.values @ nominal.edges[1:]
    ) == pytest.approx(0.975, abs=0.015)
    with (tmp_path / "systematics.csv").open() as file:
        assert [row["variation"] for row in csv.DictReader(file)] == ["tracks", "'=more quarks"]
    assert qg.read_histogram(
        f"{tmp_path}/varied_topics.root:mass_tracks_topic1"
    ).sum().value == pytest.approx(1, abs=0.01)


def test_the_label_check_sees_samples_whose_gluons_differ(mix):
    a, b = mix()
    alike = qg.fit_topics(a, b, demix=[], label_check=True, **QUIET).label_check
    assert min(alike[label]["p_value"] for label in ("quark", "gluon")) > 0.01
    lossy = mix(shifts={"loss": {"track_loss": 0.2}})[0].shifts["loss"]
    unlike = qg.fit_topics(
        lossy.where("pt > 200"), b, demix=[], label_check=True, **QUIET
    ).label_check
    assert unlike["gluon"]["p_value"] < 1e-6
    assert unlike["gluon"]["mean_a"] < unlike["gluon"]["mean_b"]
    assert np.abs(unlike["shift_from_sample_dependence"]).max() > max(
        0.05, np.abs(alike["shift_from_sample_dependence"]).max()
    )


def test_copies_of_each_jet_in_its_event_do_not_shrink_the_errors(tables, process):
    pairs = []
    for copies in (1, 3):
        pairs.append([])
        for table in tables:
            jets = table.where("label >= 0").jets(["label", "constituents", "entry"])[
                np.repeat(np.arange(9000), copies)
            ]
            array = ak.Array(
                {
                    "particles": jets.constituents,
                    "label": jets.label,
                    "weight": np.ones(len(jets)),
                    "number": np.repeat(np.arange(9000), copies),
                }
            )
            pairs[-1].append(process(array, input=INPUT | {"event": "number"}))
    once, thrice = (qg.fit_topics(*pair, demix="mass", **QUIET) for pair in pairs)
    np.testing.assert_allclose(
        thrice.distributions["mass"].a.errors, once.distributions["mass"].a.errors, atol=1e-12
    )
    assert thrice.kappa_ba.error == pytest.approx(once.kappa_ba.error, rel=0.35)


def test_calibration_closes_and_correctionlib_reads_its_scale_factors(mix, tmp_path):
    data, simulation = mix(2), mix(3, (0.9, 0.4))
    found = qg.calibrate(
        *data, tmp_path, simulation=simulation, tagger="ptd", bins={"pt": [200, 225, 260]}, **QUIET
    )
    jets = ak.concatenate([table.jets(["ptd", "label"]) for table in data])
    labelled = qg.evaluate(jets.ptd, jets.label).auc
    assert found.data[None].labelled_auc == pytest.approx(labelled, abs=0.002)
    assert found.auc.interval_95[0] < labelled < found.auc.interval_95[1]

    record = json.loads((tmp_path / "calibration.json").read_text())
    passes = jets.ptd >= record["thresholds"]["quark70"]
    for flavour, label in (("quark", 1), ("gluon", 0)):
        low, high = record["data"]["efficiencies"]["quark70"][flavour]["interval_95"]
        assert low < ak.mean(passes[jets.label == label]) < high
    correction = correctionlib.CorrectionSet.from_file(str(tmp_path / "scale_factors.json"))[
        "efficiency_scale_factor"
    ]
    down, nominal, up = (
        correction.evaluate(s, "quark70", "quark", 240.0) for s in ("down", "nominal", "up")
    )
    # correctionlib's JSON parser may round the last digit.
    expected = found.scale_factor("quark70", "quark", (225, 260)).value
    assert nominal == pytest.approx(expected, rel=1e-12)
    # Both are the same jets in other proportions.
    assert down < nominal < up
    assert nominal == pytest.approx(1, abs=1.5 * (up - down))


def test_a_cut_that_keeps_low_values(mix):
    found = qg.calibrate(*mix(2), tagger="n_pf", thresholds={"tight": 15}, **QUIET)
    assert (found.describe()["keep"], found.describe()["thresholds"]) == (
        "at or below",
        {"tight": 15},
    )
    assert found.data[None].at(found.working_points["tight"], 0).value == pytest.approx(
        0.5, abs=0.08
    )
    with pytest.raises(qg.UntrustworthyError, match="need quark fractions"):
        qg.calibrate(*mix(2), tagger="n_pf", observable="width", **QUIET)
