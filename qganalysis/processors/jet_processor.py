"""The coffea processor, and jet building for use inside a processor of your own."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np
from coffea.processor import ProcessorABC

from qganalysis.errors import InputError
from qganalysis.io.arrays import open_array
from qganalysis.io.formats import read_events
from qganalysis.io.settings import InputSettings
from qganalysis.io.table import to_arrow, to_awkward
from qganalysis.jets.build import SelectedJets, select_jets
from qganalysis.jets.events import Events
from qganalysis.jets.observables import BUILTIN, Observable
from qganalysis.jets.particles import Particles
from qganalysis.jets.settings import JetSettings
from qganalysis.processors.histograms import fill_sums, to_histograms
from qganalysis.processors.tally import tally_of


class JetProcessor(ProcessorABC):
    """Builds jets from Delphes or NanoAOD events and histograms them, in any coffea `Runner`.

    Parameters
    ----------
    observables
        Your own `Observable`s, or taggers' (`tagger.observable()`), on top of the built-in ones.
    particle_function
        Takes each chunk's particles, as one list of records per event, and returns the lists
        to cluster instead: the place for pile-up or background subtraction.
    input
        `InputSettings`, or a dict of them.
    **settings
        Any field of `JetSettings`, such as ``selection="dijet", pt=(200, 220)``.
    """

    def __init__(
        self,
        *,
        observables: Sequence[Observable] = (),
        particle_function: Callable[[ak.Array], ak.Array] | None = None,
        input: Any = None,
        **settings: Any,
    ):
        for given in observables:
            if not isinstance(given, Observable):
                raise InputError(f"{given!r} is not an Observable; declare it with @observable.")
        self.settings = JetSettings.parse(settings)
        self.input = InputSettings.parse(input or {}, "input")
        self.own_observables = tuple(observables)
        self.particle_function = particle_function

    @property
    def observables(self) -> tuple[Observable, ...]:
        return BUILTIN + self.own_observables

    @cached_property
    def descriptions(self) -> dict[str, dict[str, Any]]:
        return {observable.name: observable.describe() for observable in self.observables}

    def select(self, events: Events, label: int | None = None) -> dict[str, SelectedJets]:
        """The selected jets of an event record: under "" as it is, and under each shift's name."""
        if self.particle_function is not None:
            particles = Particles.from_awkward(
                self.particle_function(events.particles.to_awkward())
            )
            if len(particles) != len(events):
                raise InputError(
                    f"the particle function returned {len(particles)} lists for {len(events)} "
                    "events. It must keep every event, even an empty one."
                )
            events = replace(events, particles=particles.checked("the particle function"))
        found = {"": select_jets(events, self.settings, self.observables, label)}
        for name, shift in self.settings.shifts.items():
            found[name] = select_jets(
                replace(events, variations={}), self.settings, self.observables, label, shift
            )
        return found

    def record(self, events: ak.Array) -> Events:
        """The event record of a chunk of NanoEvents, or of any array with a row per event."""
        source = open_array(events, self.input, self.settings.level)
        return next(read_events(source))

    def process(self, events: ak.Array) -> dict[str, Any]:
        """``{dataset: {"histograms": {name: Hist}, "counts": …}}`` for one chunk."""
        record = self.record(events)
        found, described = self.select(record), self.descriptions
        sums = {
            name: fill_sums(described, own.columns, own.variations) for name, own in found.items()
        }
        histograms = to_histograms(described, sums.pop(""), record.variations, sums)
        return {_dataset(events): {"histograms": histograms, "counts": tally_of(record, found[""])}}

    def postprocess(self, accumulator: Any) -> Any:
        return accumulator


def build_jets(events: ak.Array, **options: Any) -> ak.Array:
    """The jet table of `events`, as an array with a record per jet.

    `events` is NanoEvents in any schema, whole or selected by a mask, or any array with a row per
    event. `options` are those of `JetProcessor`. The jets have one more field than the table:
    ``events[jets.event_index]`` are their events.
    """
    processor = JetProcessor(**options)
    record = processor.record(events)
    jets = processor.select(record)[""]
    about = {
        "definition": processor.settings.definition(record.level, record.constituents),
        "observables": processor.descriptions,
    }
    order = np.argsort(record.entry)
    index = order[np.searchsorted(record.entry, jets.columns["entry"], sorter=order)]
    columns = {**jets.columns, "event_index": index}
    table = to_arrow(_dataset(events), columns, jets.constituents, jets.variations)
    return to_awkward(table, about)


def _dataset(events: ak.Array) -> str:
    return str((getattr(events, "metadata", None) or {}).get("dataset", "data"))
