"""Where a stage writes its numbers and figures, if it is asked to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from qganalysis.io.folder import output_folder
from qganalysis.io.places import Location

if TYPE_CHECKING:
    from qganalysis.plotting.style import Album


class Output(NamedTuple):
    folder: Path
    album: "Album"


@contextmanager
def stage_output(
    output: Location | None, stage: str, claims: Sequence[str], style: str
) -> Iterator[Output | None]:
    """As `output_folder`. Without an `output` it gives None, and matplotlib is not imported."""
    if output is None:
        yield None
        return
    from qganalysis.plotting.style import Album

    with output_folder(output, stage, claims) as staging:
        yield Output(staging, Album(staging / "plots", style))
