"""From the event record to the jet table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qganalysis.errors import InputError
from qganalysis.jets.bosons import leading_photon, z_boson
from qganalysis.jets.clustering import Jets, anti_kt, whole_lists
from qganalysis.jets.cuts import Cut
from qganalysis.jets.events import Events
from qganalysis.jets.identity import uniform_by_event
from qganalysis.jets.observables import BUILTIN, JetBatch, Observable
from qganalysis.jets.particles import Array, Particles, delta_phi, gather_lists, value_at
from qganalysis.jets.selection import selection_steps
from qganalysis.jets.settings import JetSettings, Shift
from qganalysis.jets.truth import truth_labels


@dataclass(frozen=True)
class SelectedJets:
    """One row per selected jet. A missing value is NaN."""

    columns: dict[str, Array]
    constituents: Particles
    variations: dict[str, Array]
    #: For each step: the events that have a jet left, those jets, and the sum of their weights.
    cut_flow: dict[str, Array]


def select_jets(
    events: Events,
    settings: JetSettings,
    observables: Sequence[Observable] = BUILTIN,
    label: int | None = None,
    shift: Shift | None = None,
) -> SelectedJets:
    """Cluster, select, label and measure the jets of `events`.

    `label`, when given, is every jet's label, as for a pure sample.
    """
    jets, event_columns = _cluster(events, settings, shift)
    cut_flow = {}

    def count(step: str, rows: Array) -> None:
        event = jets.event[rows]
        with_jets = np.count_nonzero(np.diff(event, prepend=-1))
        cut_flow[step] = np.array([with_jets, len(rows), events.weight[event].sum()])

    rows = np.arange(len(jets.pt))
    count("clustered", rows)
    for step, mask in selection_steps(jets, event_columns, settings):
        rows = rows[mask[rows]]
        count(step, rows)

    event = jets.event[rows]
    constituents = replace(jets.constituents(rows), extra={})
    kinematics = {name: getattr(jets, name)[rows] for name in ("pt", "eta", "phi", "mass")}
    columns = {
        "event": events.event[event],
        "entry": events.entry[event],
        "rank": jets.rank[rows].astype(np.int16),
        "weight": events.weight[event],
        "label": truth_labels(events, jets, rows, settings.match_radius)
        if label is None
        else np.full(len(rows), label, np.int8),
        **kinematics,
    }
    event_level = {name: values[event] for name, values in event_columns.items()}
    _refuse_clashes([*columns, *event_level], observables)
    columns |= event_level
    definition = settings.definition(events.level, events.constituents)
    batch = JetBatch(constituents, columns, settings, events.known, definition)
    for observable in observables:
        columns[observable.name] = observable.evaluate(batch)

    kept = np.arange(len(rows))
    for text in settings.cuts:
        kept = kept[Cut(text).passes(columns)[kept]]
        count(text, rows[kept])
    if len(kept) < len(rows):
        columns = {name: values[kept] for name, values in columns.items()}
        constituents = constituents.take(*gather_lists(constituents.offsets, kept))
    variations = {name: values[event[kept]] for name, values in events.variations.items()}
    return SelectedJets(columns, constituents, variations, cut_flow)


def _cluster(
    events: Events, settings: JetSettings, shift: Shift | None
) -> tuple[Jets, dict[str, Array]]:
    """The jets, and the event-level columns."""
    particles = events.particles
    if events.ready_made and settings.selection != "inclusive":
        raise InputError(
            f"the {settings.selection} selection needs whole events, but this input holds "
            "ready-made jets. Use the inclusive selection."
        )
    if settings.selection in ("photonjet", "zjet") and "pid" not in events.known:
        raise InputError(
            f"the {settings.selection} selection needs particle types, which this input lacks. "
            "Name their branch with `input.particles.pid` in a card."
        )
    columns: dict[str, Array] = {}
    if not events.ready_made:
        columns |= {"met": np.full(len(events), np.nan), **leading_photon(particles)}
    if settings.selection == "zjet":
        z_columns, particles = z_boson(particles)
        columns |= z_columns
    particles = particles.where(
        (particles.pt > settings.constituent_pt)
        & (np.abs(particles.eta) < settings.constituent_eta)
    )
    if shift is not None:
        particles = _shifted(particles, events, shift)
    if events.ready_made:
        return whole_lists(particles), dict(events.columns)

    jets = anti_kt(particles, settings.radius, min(settings.count_pt, settings.pt[0]))
    counted = jets.event[jets.pt > settings.count_pt]
    columns["n_jets"] = np.bincount(counted, minlength=len(events)).astype(np.int16)
    # Only counted jets, or these columns would depend on where the pT window starts.
    first, second = (
        np.where(value_at(jets.pt, i) > settings.count_pt, i, -1)
        for i in (jets.of_rank(0), jets.of_rank(1))
    )
    for name, index in (("jet1", first), ("jet2", second)):
        columns[f"{name}_pt"] = value_at(jets.pt, index)
        columns[f"{name}_eta"] = value_at(jets.eta, index)
    columns["jet12_dphi"] = np.abs(delta_phi(value_at(jets.phi, first), value_at(jets.phi, second)))
    _refuse_clashes([*columns, *(name for name in events.columns if name != "met")], ())
    return jets, columns | dict(events.columns)


def _shifted(particles: Particles, events: Events, shift: Shift) -> Particles:
    if shift.track_loss:
        if "charge" not in events.known:
            raise InputError(
                "a shift with track_loss needs the particles' charges, which this input lacks."
            )
        # Each particle's fate follows from its event and its place there, whatever the chunking.
        place = np.arange(len(particles.pt)) - particles.offsets[particles.owner]
        draw = uniform_by_event(events.event[particles.owner] ^ (place << 40), 0)
        particles = particles.where((particles.charge == 0) | (draw >= shift.track_loss))
    return replace(
        particles, pt=particles.pt * shift.energy_scale, mass=particles.mass * shift.energy_scale
    )


def _refuse_clashes(columns: list[str], observables: Sequence[Observable]) -> None:
    names = [*columns, "dataset", "constituents", "variations"]
    names += [observable.name for observable in observables if observable.kernel is not None]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"the jet table already has a column {name!r}; choose another name.")
