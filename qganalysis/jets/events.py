"""The event record: what every reader gives, whatever the format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from qganalysis.jets.particles import Array, Particles

TruthRule = Literal["nearest hard parton", "hardest parton in the cone", "given", "none"]


@dataclass(frozen=True)
class Events:
    """A run of events from one file. Every array has one entry per event."""

    #: The inputs to clustering, before any constituent cut.
    particles: Particles
    #: An identity made from the file's content and the entry number.
    event: Array
    entry: Array
    weight: Array
    #: Alternative event weights by name, as absolute weights.
    variations: Mapping[str, Array] = field(default_factory=dict)
    #: Event-level values that go into the jet table, such as `met` or a centrality.
    columns: Mapping[str, Array] = field(default_factory=dict)
    #: Quarks and gluons to match jets to, or the labels themselves where the rule is "given".
    partons: Particles | None = None
    labels: Array | None = None
    truth_rule: TruthRule = "none"
    generator: str = "unknown"
    #: Which of "charge" and "pid" the particles really have.
    known: frozenset[str] = frozenset({"charge", "pid"})
    #: "detector" or "particle", and the kind of object in `particles`; None where not known.
    level: str | None = None
    constituents: str | None = None
    #: Each entry is one ready-made jet, to be taken whole rather than clustered.
    ready_made: bool = False
    #: How many particles the reader dropped or subtracted, by reason.
    dropped: Mapping[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.weight)
