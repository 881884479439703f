"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(title: str, show: bool) -> Iterator[Callable[[int, int], None]]:
    """Yields a function to call with the work done and the work in all."""
    console = Console(stderr=True)
    with Progress(
        console=console,
        disable=not (show and (console.is_terminal or console.is_jupyter)),
        transient=True,
    ) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
