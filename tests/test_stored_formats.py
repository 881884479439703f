"""Files written by earlier releases must open, whole, in this one. Never remake them."""

import json
from pathlib import Path

import numpy as np
import pytest

import qganalysis as qg

VERSIONS = sorted((Path(__file__).parent / "stored").glob("version_*"))


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_tables_taggers_and_fits(folder):
    expected = json.loads((folder / "expected.json").read_text())
    table = qg.JetTable.open(folder / "table")
    jets = table.jets()
    assert (jets.pt.tolist(), jets.fields) == (expected["pt"], table.summary["columns"])
    assert table.histogram("n_pf").sum().value == len(jets)
    for model, scores in expected["scores"].items():
        np.testing.assert_allclose(qg.load_tagger(folder / model).score(jets), scores, atol=1e-5)
    fit = qg.read_topics(folder / "topics")
    assert fit.kappas.central == pytest.approx(expected["kappas"], abs=1e-6)
    assert fit.distributions["n_pf"].topic1.errors == pytest.approx(expected["topic1_errors"])
