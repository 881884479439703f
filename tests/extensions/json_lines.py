"""An example of a file format, for `io/`: JSON with an event on each line."""

from dataclasses import replace

import awkward as ak

from qganalysis.io.arrays import open_array
from qganalysis.io.places import place
from qganalysis.io.settings import InputSettings
from qganalysis.io.source import Source
from qganalysis.jets.settings import Level


def recognises(head: bytes) -> bool:
    return head.startswith(b"{")


def open_source(path: str, settings: InputSettings, level: Level | None) -> Source:
    events = ak.from_json(place(path).read_bytes(), line_delimited=True)
    source = open_array(events, settings, level, path)
    return replace(source, layout=replace(source.layout, format="JSON lines"))
