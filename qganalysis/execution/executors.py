"""Where work runs: in this process, on local workers, or on a Dask cluster."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import loky

from qganalysis.errors import InputError
from qganalysis.execution.runtime import collect_less_often

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Each worker has one core, so its libraries must not start threads of their own.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_ATTEMPTS = 3


@dataclass(frozen=True)
class Executor:
    """`workers` local processes (by default one a core), or a Dask scheduler.

    That is an address, a `Client`, a cluster, or a batch system's `ClusterSettings`.
    """

    workers: int | None = None
    scheduler: Any = None
    progress: bool = True

    def __post_init__(self) -> None:
        if self.workers is not None and self.scheduler is not None:
            raise InputError("give a number of local workers or a scheduler, not both.")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"workers must be at least 1, not {self.workers}.")

    @property
    def cores(self) -> int:
        """How many local workers run at once."""
        return self.workers or int(loky.cpu_count())

    @contextmanager
    def connected(self) -> Iterator["Executor"]:
        """The same executor, on one connection, with the workers' software checked."""
        if self.scheduler is None:
            yield self
            return
        from qganalysis.execution.cluster import connected

        with connected(self.scheduler) as client:
            yield replace(self, scheduler=client)

    def require_access(self, folder: Any, inputs: Sequence[str]) -> None:
        """Refuse, before any work, workers that cannot write to `folder` or see the `inputs`."""
        if self.scheduler is not None:
            from qganalysis.execution.cluster import require_access

            require_access(self.scheduler, folder, inputs)

    def accumulate(self, function: Callable[[Item], Any], items: Sequence[Item], title: str) -> Any:
        """The sum of `function` over `items`, by coffea's rules for adding results.

        An item may be run more than once, if a worker dies, but it is counted once.
        """
        from coffea import processor

        options = {"desc": title, "unit": "chunk", "status": self.progress and bool(title)}
        with _progress_on_stderr(bool(options["status"])):
            if self.scheduler is not None:
                from qganalysis.execution.cluster import accumulate_on

                return accumulate_on(self.scheduler, function, items, options)
            if min(self.cores, len(items)) == 1:
                return processor.IterativeExecutor(**options)(items, function, None)[0]
            for _ in range(_ATTEMPTS):
                pool = loky.get_reusable_executor(
                    self.cores, timeout=30, env=ONE_THREAD, initializer=collect_less_often
                )
                executor = processor.FuturesExecutor(pool=pool, compression=None, **options)
                try:
                    # coffea prints the traceback of whatever it is about to raise.
                    with redirect_stderr(io.StringIO()):
                        return executor(items, function, None)[0]
                except BaseException as error:
                    pool.shutdown(wait=True, kill_workers=True)
                    if not isinstance(error, loky.BrokenProcessPool):
                        raise
                    cause = str(error).splitlines()[0]
        raise InputError(
            f"workers died {_ATTEMPTS} times, most often for lack of memory. Run again with fewer "
            f"workers or a smaller --chunk-size; finished chunks are kept. ({cause})"
        )

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], title: str = ""
    ) -> list[Result]:
        """`function` of each item, in order."""
        if not items:
            return []
        results = self.accumulate(partial(_numbered, function), list(enumerate(items)), title)
        return [result for _, result in sorted(results, key=lambda pair: pair[0])]


def _numbered(function: Callable[[Any], Any], pair: tuple[int, Any]) -> list[tuple[int, Any]]:
    return [(pair[0], function(pair[1]))]


@contextmanager
def _progress_on_stderr(show: bool) -> Iterator[None]:
    from coffea.util import coffea_console as console

    before = console._file, console.quiet
    console.file, console.quiet = sys.stderr, not show
    try:
        yield
    finally:
        console._file, console.quiet = before
