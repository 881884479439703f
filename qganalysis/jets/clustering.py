"""Anti-kT jets from FastJet."""

from dataclasses import dataclass
from functools import cached_property

import awkward as ak
import fastjet
import numpy as np

from qganalysis.jets.particles import (
    Array,
    Particles,
    cylindrical,
    gather_lists,
    invariant_mass,
    offsets_of,
)
from qganalysis.jit import kernel


@dataclass(frozen=True)
class Jets:
    """The jets of many events, flat: by event, and hardest first within each."""

    particles: Particles
    #: Jet `j` is made of the particles ``members[offsets[j]:offsets[j + 1]]``.
    offsets: Array
    members: Array
    event: Array
    pt: Array
    eta: Array
    phi: Array
    mass: Array

    @cached_property
    def rank(self) -> Array:
        """0 for an event's hardest jet, 1 for the next, and so on."""
        return np.arange(len(self.event)) - np.searchsorted(self.event, self.event)

    @cached_property
    def rapidity(self) -> Array:
        return np.arcsinh(self.pt * np.sinh(self.eta) / np.hypot(self.pt, self.mass))

    def of_rank(self, rank: int) -> Array:
        """Per event, the index of the jet of that rank, or −1."""
        index = np.full(len(self.particles), -1)
        chosen = np.flatnonzero(self.rank == rank)
        index[self.event[chosen]] = chosen
        return index

    def constituents(self, rows: Array) -> Particles:
        """The constituents of the jets `rows`, hardest first."""
        offsets, index = gather_lists(self.offsets, rows)
        members = self.members[index]
        _sort_lists(offsets, members, self.particles.pt)
        return self.particles.take(offsets, members)


def anti_kt(particles: Particles, radius: float, min_pt: float) -> Jets:
    """Cluster each event's particles with anti-kT and E-scheme recombination."""
    if not len(particles.pt):
        return whole_lists(particles)
    # FastJet prints its banner on the first clustering in every worker; the manual credits it.
    fastjet._swig.ClusterSequence.set_fastjet_banner_stream(None)
    fields = [ak.contents.NumpyArray(component) for component in particles.momenta]
    records = ak.contents.RecordArray(fields, ["px", "py", "pz", "E"])
    lists = ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(particles.offsets), records))
    sequence = fastjet.ClusterSequence(
        lists, fastjet.JetDefinition(fastjet.antikt_algorithm, radius)
    )
    by_event = sequence.constituent_index(min_pt).layout
    event = np.repeat(np.arange(len(particles)), np.diff(by_event.offsets.data))
    offsets = np.asarray(by_event.content.offsets.data[: len(event) + 1], np.int64)
    local = by_event.content.content.data[: offsets[-1]]
    members = local + np.repeat(particles.offsets[event], np.diff(offsets))
    return _summed(particles, offsets, members, event)


def whole_lists(particles: Particles) -> Jets:
    """One jet from each list that is not empty, for files that hold ready-made jets."""
    event = np.flatnonzero(particles.counts)
    offsets = offsets_of(particles.counts[event])
    return _summed(particles, offsets, np.arange(offsets[-1]), event)


def _summed(particles: Particles, offsets: Array, members: Array, event: Array) -> Jets:
    px, py, pz, energy = (np.add.reduceat(p[members], offsets[:-1]) for p in particles.momenta)
    pt, eta, phi = cylindrical(px, py, pz)
    mass = invariant_mass(px, py, pz, energy)
    order = np.lexsort((-pt, event))
    offsets, index = gather_lists(offsets, order)
    return Jets(
        particles, offsets, members[index], *(v[order] for v in (event, pt, eta, phi, mass))
    )


@kernel
def _sort_lists(offsets: Array, members: Array, pt: Array) -> None:
    # Insertion sort: jets are short, and it compiles in a tenth of the time of np.argsort.
    for jet in range(len(offsets) - 1):
        for i in range(offsets[jet] + 1, offsets[jet + 1]):
            member, place = members[i], i
            while place > offsets[jet] and pt[members[place - 1]] < pt[member]:
                members[place] = members[place - 1]
                place -= 1
            members[place] = member
