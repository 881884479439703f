import json
import shutil

import awkward as ak
import numpy as np
import onnxruntime
import pytest
from coffea import processor
from coffea.nanoevents import BaseSchema

import qganalysis as qg
from qganalysis.taggers.data import PADDED_FIELDS
from qganalysis.taggers.settings import MODELS, TrainSettings
from qganalysis.taggers.training import examples_of, train_and_test
from qganalysis.workflow.train import load_examples

QUICK = {"progress": False, "cuts": "entry < 8000"}


@pytest.fixture(scope="module")
def small(demo_events, tmp_path_factory):
    return qg.process(
        demo_events / "dijet.root",
        tmp_path_factory.mktemp("small"),
        max_events=300,
        workers=1,
        progress=False,
    )


@pytest.fixture(scope="module", params=MODELS)
def trained(request, tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    epochs = {"lola": 3, "pairnet": 2}.get(request.param)
    return qg.train(tables, folder, model=request.param, epochs=epochs, **QUICK), folder


def padded(constituents):
    fields = [
        ak.fill_none(ak.pad_none(constituents[f], 90, axis=-1, clip=True), 0) for f in PADDED_FIELDS
    ]
    return np.stack([ak.to_numpy(field) for field in fields], -1).astype(np.float32)


def through_onnx(tagger, path, inputs):
    tagger.export_onnx(path)
    session = onnxruntime.InferenceSession(path)
    names = json.loads(session.get_modelmeta().custom_metadata_map["inputs"])
    return session.run(["score"], {session.get_inputs()[0].name: inputs(names)})[0]


def test_it_learns_and_writes_its_results(trained):
    training, folder = trained
    metrics = json.loads((folder / "metrics.json").read_text())
    # The paper's BDT has a learning rate of one, which overfits a sample this small.
    slack = 0.05 if training.tagger.settings.model == "bdt" else 0.02
    assert metrics["auc"] == training.performance.auc > metrics["n_pf_alone"]["auc"] - slack > 0.76
    assert 0.003 < metrics["auc_error"] < 0.012
    assert metrics["rejection_30"] > metrics["rejection_50"] > 5
    assert (folder / "plots" / "roc.pdf").stat().st_size > 5000
    np.testing.assert_array_equal(
        qg.read_performance(folder).rejection, training.performance.rejection
    )
    assert not training.tagger.trained_on(training.test.column("event")).any()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_same_scores_in_a_new_process_in_a_processor_and_through_onnx(
    trained, small, demo_events, cli, tmp_path
):
    training, folder = trained
    jets = small.jets()
    expected = training.tagger.score(jets)
    assert np.corrcoef(expected, jets.n_pf)[0, 1] < -0.5

    cli("score", folder, small.folder, "-o", tmp_path / "scored")
    scored = qg.JetTable.open(tmp_path / "scored")
    np.testing.assert_allclose(scored.columns("score")["score"], expected, atol=1e-6)
    assert scored.histogram("score").sum().value == len(jets)

    tagger = qg.load_tagger(folder)
    runner = processor.Runner(
        processor.IterativeExecutor(status=False),
        schema=BaseSchema,
        chunksize=300,
        maxchunks=1,
        metadata_cache={},
    )
    result = runner(
        {"d": [str(demo_events / "dijet.root")]},
        lambda events: {
            "s": qg.build_jets(events, observables=[tagger.observable()]).score.tolist()
        },
        treename="Delphes",
    )
    np.testing.assert_allclose(result["s"][:500], expected[:500], atol=1e-5)

    def inputs(names):
        if tagger.model.uses_constituents:
            # With the padding first, so that the graph has to sort.
            return np.roll(padded(jets.constituents), 10, axis=1)
        return np.column_stack(list(small.columns(*names).values())).astype(np.float32)

    np.testing.assert_allclose(
        through_onnx(tagger, tmp_path / "tagger.onnx", inputs), expected, atol=1e-4
    )


def test_jets_built_otherwise_are_refused(trained, demo_events, process, tmp_path):
    wide = process(demo_events / "dijet.root", radius=0.6, max_events=20)
    with pytest.raises(qg.InputError, match=r"radius 0\.4 against 0\.6"):
        qg.score(trained[1], wide, tmp_path / "out")
    assert "score" in qg.score(trained[1], wide, tmp_path / "out", allow_mismatch=True).names


def test_two_jets_beat_one(demo_events, process, tmp_path):
    """Classes are events with two quark jets or two gluon jets."""
    table = process(demo_events / "dijet.root", selection="dijet", pt=100, max_events=16_000)
    data = load_examples([table], TrainSettings(model="lola")).data
    _, event = np.unique(data["event"], return_inverse=True)
    alike = (np.bincount(event, data["label"] == 1) == 2) | (
        np.bincount(event, data["label"] == 0) == 2
    )
    results = []
    for two_jets in (False, True):
        settings = TrainSettings(model="lola", two_jets=two_jets, epochs=3, constituents=25)
        results.append(
            train_and_test(
                examples_of(data, np.where(alike[event], data["label"], -1), settings),
                settings,
                lambda *_: None,
            )
        )
    assert results[1].performance.auc > results[0].performance.auc + 0.03
    jets = table.jets()[:200]
    scores = results[1].tagger.score(jets)
    first = np.flatnonzero(np.diff(jets.event) == 0)
    assert np.isfinite(scores).sum() == 2 * len(first)
    pairs = np.stack([padded(jets.constituents[first + k]) for k in (0, 1)], 1)
    np.testing.assert_allclose(
        through_onnx(results[1].tagger, tmp_path / "two.onnx", lambda _: pairs),
        scores[first + 1],
        atol=1e-4,
    )


def test_the_papers_preset(tables):
    network = qg.train(
        tables,
        model="lola",
        preset="paper",
        epochs=1,
        max_jets=1000,
        progress=False,
        cuts="entry < 2000",
    ).tagger.model
    assert (network.layers.columns, network.recipe.learning_rate, network.recipe.batch_size) == (
        96,
        1e-5,
        128,
    )


@pytest.mark.parametrize("model", ["xgboost", "pairnet"])
def test_shuffled_labels_give_an_auc_of_one_half(tables, model):
    settings = TrainSettings(model=model, epochs=2)
    data = load_examples([table.where("entry < 8000") for table in tables], settings).data
    shuffled = examples_of(data, np.random.default_rng(0).permutation(data["label"]), settings)
    result = train_and_test(shuffled, settings, lambda *_: None).performance
    assert abs(result.auc - 0.5) < 3 * result.auc_error < 0.04


@pytest.mark.parametrize("model", ["xgboost", "mlp"])
def test_the_order_of_files_changes_nothing_but_the_seed_does(tables, model):
    first, again, other = (
        qg.train(given, model=model, seed=seed, epochs=2, **QUICK)
        for given, seed in ((tables, 1), (tables[::-1], 1), (tables, 2))
    )
    assert first.scores.tolist() == again.scores.tolist() != other.scores.tolist()
    assert first.test.column("event").tolist() == other.test.column("event").tolist()


def test_negative_weights(tables):
    settings = TrainSettings()
    data = load_examples([table.where("entry < 8000") for table in tables], settings).data
    data["weight"][np.random.default_rng(0).random(len(data)) < 0.15] = -1
    assert (
        train_and_test(
            examples_of(data, data["label"], settings), settings, lambda *_: None
        ).performance.auc
        > 0.81
    )


def test_training_without_labels_tags_quarks(tables):
    tagger = qg.train(tables, classes="samples", **QUICK).tagger
    jets = tables[1].where("entry > 30000").jets()
    assert qg.evaluate(tagger.score(jets), jets.label).auc > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cuts": "label == 1"}, "only one class: no gluon jets"),
        ({"cuts": "label < 0"}, "none of the jets has a truth label"),
        ({"cuts": "entry < 60"}, "too few jets"),
        ({"cuts": "pt > 900"}, "no jets pass"),
        ({"features": "label"}, "cannot be a feature"),
        ({"features": "zg", "model": "bdt"}, "zg is missing for"),
        ({"model": "resnet"}, "no model 'resnet'"),
        ({"model": "mlp", "device": "abacus"}, "cannot be used"),
    ],
)
def test_bad_input(tables, options, message):
    with pytest.raises(qg.InputError, match=message):
        qg.train(tables, progress=False, **options)


def test_infinite_values_repeated_jets_and_mixed_settings(tables, demo_events, process):
    import hist

    bad = qg.Observable(
        "bad",
        lambda jets: np.where(jets["n_pf"] == 20, np.inf, jets["width"]),
        hist.axis.Regular(2, 0, 1),
    )
    with pytest.raises(qg.InputError, match="bad is infinite"):
        qg.train(process(demo_events / "dijet.root", observables=[bad], max_events=1000))
    with pytest.raises(qg.InputError, match="more than one of the tables"):
        qg.train([tables[1], tables[1]])
    with pytest.raises(qg.InputError, match=r"constituent_pt 1\.0 against 2\.0"):
        qg.train([tables[0], process(demo_events / "dijet.root", constituent_pt=2, max_events=50)])


def test_changed_weights_are_refused(tables, tmp_path):
    for seed in (0, 1):
        qg.train(
            tables,
            tmp_path / str(seed),
            model="bdt",
            features="reduced",
            seed=seed,
            progress=False,
            cuts="entry < 1000",
        )
    shutil.copy(tmp_path / "1" / "weights.safetensors", tmp_path / "0")
    with pytest.raises(qg.InputError, match="missing or changed"):
        qg.load_tagger(tmp_path / "0")


def test_a_matrix_over_pt_bins(tables, tmp_path):
    matrix = qg.transfer_matrix(
        tables, tmp_path, bins=("pt", [200, 220, 260]), model="lda", progress=False
    )
    fewest = min(matrix.training_jets.values())
    alone = qg.train(tables, model="lda", cuts="220 <= pt < 260", max_jets=fewest, progress=False)
    assert matrix.names == ["200–220", "220–260"]
    assert json.loads((tmp_path / "matrix.json").read_text())["auc"][1][1] == alone.performance.auc
    assert np.ptp(matrix.auc, axis=0).max() < 0.005
    assert max(matrix.training_jets.values()) <= fewest + 1


def test_the_bdts_learning_rate_reaches_its_scores(tables):
    from sklearn.ensemble import GradientBoostingClassifier

    training = qg.train(tables, model="bdt", learning_rate=0.1, **QUICK)
    test, features = training.test, training.tagger.model.features
    seen = ~np.isin(np.arange(len(test.data)), test.rows) & (test.data["label"] >= 0)
    x, y = test.data.matrix(features, np.flatnonzero(seen)), test.data["label"][seen]
    reference = GradientBoostingClassifier(n_estimators=50, max_depth=4, learning_rate=0.1)
    reference.fit(x, y, 0.5 * len(y) / np.bincount(y)[y])
    expected = reference.predict_proba(test.data.matrix(features, test.rows))[:, 1]
    assert np.abs(training.scores - expected).mean() < 0.03


def test_scoring_far_from_the_training_pt_is_noted(tables, tmp_path):
    tagger = qg.train(tables, model="lda", cuts="pt < 215", progress=False).tagger
    count = (tables[0].columns("pt")["pt"] > 1.1 * tagger.pt_range[1]).sum()
    assert f"{count:,} jets lie over 10% outside" in str(qg.score(tagger, tables[0], tmp_path))
