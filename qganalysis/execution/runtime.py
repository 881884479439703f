"""Settings for the processes that are ours alone: the command line's, and local workers."""

import atexit
import gc


def collect_less_often() -> None:
    """The libraries' imports leave a million lasting objects, which each full collection scans."""
    gc.set_threshold(2000, 10, 1000)
    atexit.register(gc.freeze)
