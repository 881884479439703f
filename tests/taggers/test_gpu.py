"""Training on a GPU. Skipped where there is none."""

import numpy as np
import pytest
import torch

import qganalysis as qg

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.mark.parametrize("model", ["mlp", "lola", "pairnet"])
def test_a_gpu_trains_as_a_cpu_does_and_repeats_for_a_seed(tables, tmp_path, model):
    options = {"model": model, "epochs": 3, "cuts": "entry < 8000", "progress": False}
    on_gpu, again = qg.train(tables, tmp_path, **options), qg.train(tables, **options)
    on_cpu = qg.train(tables, device="cpu", **options)
    assert (on_gpu.report["device"], on_cpu.report["device"]) == ("cuda", "cpu")
    assert on_gpu.performance.auc == pytest.approx(on_cpu.performance.auc, abs=0.01)
    np.testing.assert_array_equal(on_gpu.scores, again.scores)
    jets = tables[0].jets()[:500]
    np.testing.assert_array_equal(qg.load_tagger(tmp_path).score(jets), on_gpu.tagger.score(jets))
