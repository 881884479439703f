"""Running on a Dask cluster, and the checks that come first."""

import pkgutil
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import scipy.linalg  # noqa: F401 (numba would load its BLAS too late for the thread limit)
from coffea import processor
from distributed import Client, default_client
from threadpoolctl import threadpool_limits

from qganalysis.errors import InputError, require_extra
from qganalysis.execution.settings import ClusterSettings
from qganalysis.io.places import place
from qganalysis.provenance import software

_CLUSTERS = {"htcondor": "HTCondorCluster", "slurm": "SLURMCluster", "local": "local.LocalCluster"}
#: How long to wait for the first worker of a scheduler that is already running.
_WAIT_SECONDS = 600


def batch_cluster(settings: ClusterSettings) -> Any:
    """A dask-jobqueue cluster with no jobs yet. Nothing listens beyond `settings.host`."""
    require_extra("dask_jobqueue", "batch")

    options = {"cores": settings.cores, "processes": settings.cores, "memory": settings.memory}
    options |= {"disk": "2GB"} if settings.system == "htcondor" else {}
    options |= settings.options
    listening = {"host": settings.host, "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options["scheduler_options"] = listening | settings.options.get("scheduler_options", {})
    arguments = ["--no-dashboard", "--dashboard-address 127.0.0.1:0"]
    options["worker_extra_args"] = [*arguments, *settings.options.get("worker_extra_args", ())]
    try:
        return pkgutil.resolve_name(f"dask_jobqueue.{_CLUSTERS[settings.system]}")(**options)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cluster: {error}") from None


@contextmanager
def connected(scheduler: Any) -> Iterator[Client]:
    """A client whose workers have this very software. One that is passed in stays open."""
    with ExitStack() as stack:
        wait: float = _WAIT_SECONDS
        if isinstance(scheduler, Mapping | ClusterSettings):
            settings = ClusterSettings.parse(scheduler, "cluster")
            _require_reachable(settings)
            scheduler, wait = stack.enter_context(batch_cluster(settings)), settings.wait
            scheduler.scale(jobs=settings.jobs)
        client = scheduler
        try:
            if not isinstance(scheduler, Client):
                client = stack.enter_context(Client(scheduler, timeout=15))
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {scheduler} ({error}). Check the address."
            ) from None
        try:
            client.wait_for_workers(1, timeout=wait)
        except TimeoutError:
            raise InputError(
                f"no worker joined the scheduler in {wait:g} s. Check the workers' logs."
            ) from None
        _require_same_software(client)
        yield client


def _require_reachable(settings: ClusterSettings) -> None:
    submit = {"htcondor": "condor_submit", "slurm": "sbatch"}.get(settings.system)
    if submit and shutil.which(submit) is None:
        raise InputError(
            f"cluster: {submit} is not on PATH. Run from a submit node of {settings.system}."
        )
    if submit and "host" not in settings.model_fields_set:
        raise InputError(
            "cluster: set `host` to this machine's address on the cluster's network, so that jobs "
            "can reach the scheduler. Anyone who can reach it can run code as you, unless "
            "`options: {security: true}` is set too."
        )


def _require_same_software(client: Client) -> None:
    # Nested, so that it is sent by value to workers that may lack this package.
    def report() -> dict[str, str]:
        try:
            from qganalysis.provenance import software as on_the_worker
        except ImportError as error:
            return {"qganalysis": f"missing ({error})"}
        return on_the_worker()

    for worker, theirs in client.run(report).items():
        _compare(theirs, software(), f"the worker {worker}")


def _compare(theirs: Mapping[str, str], ours: Mapping[str, str], who: str) -> None:
    if differences := [
        f"{k} {v} against {ours.get(k)} here" for k, v in theirs.items() if v != ours.get(k)
    ]:
        raise InputError(
            f"{who} has other software than this process: {'; '.join(differences)}. "
            "Install the same versions on both."
        )


def require_access(client: Client, folder: Any, inputs: Sequence[str]) -> None:
    token = folder / f"{uuid.uuid4().hex}.tmp"
    token.write_bytes(b"")
    try:
        problems = client.run(_try_access, token, inputs)
    finally:
        token.unlink(missing_ok=True)
    for worker, problem in problems.items():
        if problem:
            raise InputError(
                f"the worker {worker} {problem}. Use a disk that they share, or a URL such as root://host//path."
            )


def _try_access(token: Any, inputs: Sequence[str]) -> str | None:
    try:
        if not token.exists():
            return "does not see the output folder"
        own = token.parent / f"{uuid.uuid4().hex}.tmp"
        own.write_bytes(b"")
        own.unlink()
        return next((f"does not see {path}" for path in inputs if not place(path).exists()), None)
    except (OSError, InputError) as error:
        return f"cannot write to the output folder ({error})"


def accumulate_on(
    scheduler: Any, function: Callable[[Any], Any], items: Sequence[Any], options: Mapping[str, Any]
) -> Any:
    with ExitStack() as stack:
        client = (
            scheduler
            if isinstance(scheduler, Client)
            else stack.enter_context(connected(scheduler))
        )
        # The items travel inside a closure each, since Dask would look for tasks within tuples.
        work = [partial(function, item) for item in items]
        # coffea's progress bar can follow only the default client.
        status = options["status"] and _is_default(client)
        executor = processor.DaskExecutor(client=client, retries=2, **{**options, "status": status})
        try:
            return executor(work, partial(_on_one_core, software()), None)[0]
        except RuntimeError as error:
            if "KilledWorker" not in str(error):
                raise
            raise InputError(
                "one chunk killed several workers, most often for lack of memory. Run again with a "
                "smaller --chunk-size; finished chunks are kept."
            ) from error


def _is_default(client: Client) -> bool:
    try:
        return default_client() is client
    except ValueError:
        return False


def _on_one_core(expected: Mapping[str, str], work: Callable[[], Any]) -> Any:
    """Workers may join at any time, and may not have been started with one thread a library."""
    _compare(software(), expected, "a worker that joined late")
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
    with threadpool_limits(1):
        return work()
