"""Every way to run gives the same jets."""

import shutil

import hist
import numpy as np
import psutil
import pytest
import threadpoolctl
from distributed import Client, LocalCluster

import qganalysis as qg
from qganalysis.execution.cluster import batch_cluster
from qganalysis.execution.executors import Executor
from qganalysis.execution.settings import ClusterSettings

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings(
        "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
    ),
]


def test_a_running_scheduler(machines, demo_events, job, same_as_clean, tmp_path):
    address = machines.scheduler()
    machines.worker(address), machines.worker(address)
    machines.finish(
        machines.client(
            "process", demo_events / "dijet.root", "-o", "out", "--scheduler", address, *job
        )
    )
    same_as_clean(tmp_path / "out")


def test_workers_with_other_code_or_without_the_disk_are_refused_first(
    machines, demo_events, installed, tmp_path
):
    address, arguments = (
        machines.scheduler(),
        ("process", demo_events / "dijet.root", "-o", "mine/out", "--scheduler"),
    )
    other = shutil.copytree(installed, tmp_path / "other")
    with (other / "qganalysis" / "jit.py").open("a") as file:
        file.write("# changed\n")
    worker = machines.worker(address, installed=other)
    assert "has other software than this process: code" in machines.finish(
        machines.client(*arguments, address), 2
    )
    machines.kill(worker)
    (tmp_path / "mine").mkdir()
    machines.worker(address, without=tmp_path / "mine")
    assert "does not see the output folder" in machines.finish(
        machines.client(*arguments, address), 2
    )
    assert not (tmp_path / "mine" / "out").exists()


def test_a_client_with_a_users_observable_a_tagger_and_topic_bins(tables, demo_events, process):
    @qg.observable(hist.axis.Regular(4, 0, 4))
    def thread_count(jets):
        return np.full(
            len(jets), max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
        )

    tagger = qg.train(tables, model="mlp", epochs=1, cuts="entry < 3000", progress=False).tagger
    options = {
        "observables": [thread_count, tagger.observable()],
        "max_events": 2000,
        "chunk_size": 700,
    }
    bins = {"bins": {"pt": [200, 225, 260]}, "demix": [], "progress": False}
    many = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2", "MKL_NUM_THREADS": "2"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            env=many,
        ) as cluster,
        Client(cluster) as client,
    ):
        there = process(
            demo_events / "dijet.root", scheduler=client, workers=None, **options
        ).columns("score", "thread_count")
        fitted = qg.fit_topics(*tables, scheduler=client, **bins)
    np.testing.assert_allclose(
        there["score"],
        process(demo_events / "dijet.root", **options).columns("score")["score"],
        atol=1e-6,
    )
    assert there["thread_count"].max() == 1
    assert str(fitted) == str(qg.fit_topics(*tables, workers=1, **bins))


def test_local_workers_have_one_thread_each():
    def threads(_):
        import numba
        import torch

        return max(
            torch.get_num_threads(),
            numba.config.NUMBA_NUM_THREADS,
            *(p["num_threads"] for p in threadpoolctl.threadpool_info()),
        )

    assert Executor(2, progress=False).map(threads, range(2)) == [1, 1]


def test_batch_jobs_from_a_card(machines, demo_events, same_as_clean, tmp_path):
    card = (
        f"cluster: {{system: local, jobs: 2}}\nsamples:\n  data: "
        f"{{files: {demo_events}/dijet.root, max_events: 12000, cross_section: 5}}\n"
    )
    (tmp_path / "card.yaml").write_text(card)
    machines.finish(machines.client("run", "card.yaml", "-o", "out"))
    same_as_clean(tmp_path / "out" / "samples" / "data")


@pytest.mark.parametrize(
    ("system", "line"), [("slurm", "#SBATCH --mem=3G"), ("htcondor", "RequestCpus")]
)
def test_job_scripts_and_what_listens(system, line):
    with batch_cluster(ClusterSettings(system=system, memory="3GiB")) as cluster:
        assert line in cluster.job_script()
        assert "--nthreads 1" in cluster.job_script()
        assert {c.laddr.ip for c in psutil.Process().net_connections() if c.status == "LISTEN"} == {
            "127.0.0.1"
        }
