"""A batch system to start Dask workers on."""

from typing import Annotated, Any, Literal

from qganalysis.schema import AnyCase, Count, Positive, Settings


class ClusterSettings(Settings):
    """Dask workers as batch jobs, through dask-jobqueue. They are stopped when the run ends."""

    system: Annotated[Literal["htcondor", "slurm", "local"], AnyCase]
    """The batch system. `local` runs the same job scripts on this machine, to try a set-up."""
    jobs: Count = 10
    """How many jobs to submit."""
    cores: Count = 1
    """Single-threaded workers in each job."""
    memory: str = "2GB"
    """Memory for each job."""
    host: str = "127.0.0.1"
    """Where the scheduler listens. Jobs on other machines need this machine's address here."""
    wait: Positive = 3600
    """How many seconds to wait for the first worker."""
    options: dict[str, Any] = {}
    """Further arguments of dask-jobqueue's cluster, such as `queue`, `walltime` or `security`."""
