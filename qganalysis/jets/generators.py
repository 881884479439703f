"""What each generator's status codes mean: hard partons, the final state, JEWEL's centres."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from qganalysis.jets.events import TruthRule
from qganalysis.jets.particles import Array, Particles
from qganalysis.jets.recoils import subtract_centres
from qganalysis.jets.truth import UNMATCHED, label_of

Generator = Literal["pythia8", "pythia6", "sherpa", "herwig", "jewel", "unknown"]

#: Neutrinos, and the usual codes of dark matter, gravitons and the lightest superpartners.
INVISIBLE = (12, 14, 16, 18, 39, 51, 52, 53, 1000012, 1000014, 1000016, 1000022, 1000039, 5000039)
_NUCLEONS = (2112, 2212)


@dataclass(frozen=True)
class GeneratorRecord:
    """The generator's entries for a run of events.

    Most entries are never used, so their momenta are fetched on demand: `pick` takes flat
    indices, in rising order, and returns those entries.
    """

    offsets: Array
    status: Array
    pid: Array
    pick: Callable[[Array], Particles]
    declared: Generator | None = None

    @cached_property
    def generator(self) -> Generator:
        """The declared generator, or the one whose status codes these are."""
        if self.declared is not None:
            return self.declared
        starts = self.offsets[:-1][np.diff(self.offsets) > 0]
        status_3 = np.count_nonzero(self.status == 3)
        beam_status = self.status[starts][np.isin(self.pid[starts], _NUCLEONS)]
        # No matrix element has dozens of legs, so that many status-3 entries are centres.
        if status_3 > 30 * len(starts):
            return "jewel"
        if len(starts) and len(beam_status) == len(starts):
            if (beam_status == 3).all():
                return "pythia6"
            if (beam_status == 2).all() and np.count_nonzero(self.status == 2) == 2 * len(starts):
                return "jewel"
        if self.status.max(initial=0) > 20 or self.status.min(initial=0) < -20:
            return "pythia8"
        if status_3:
            return "sherpa"
        return "herwig" if (self.status == 11).any() else "unknown"

    def partons(self) -> tuple[Particles | None, TruthRule]:
        """The quarks and gluons that label jets, and the rule by which they do."""
        rule: TruthRule = "nearest hard parton"
        if self.generator in ("pythia8", "jewel"):
            index = np.flatnonzero((self.status == 23) | (self.status == -23))
        elif self.generator in ("sherpa", "pythia6"):
            index = np.flatnonzero(self.status == 3)
            if self.generator == "pythia6":
                # Its first six lines are the beams and the incoming partons.
                start = self.offsets[np.searchsorted(self.offsets, index, "right") - 1]
                index = index[index - start >= 6]
        else:
            index, rule = np.arange(len(self.pid)), "hardest parton in the cone"
        index = index[label_of(self.pid[index]) != UNMATCHED]
        if not len(index) and self.generator in ("jewel", "unknown"):
            return None, "none"
        partons = self.pick(index)
        return partons.where(partons.pt > 0), rule

    def final_state(
        self, recoil_limit: float | None, dropped: Counter[str]
    ) -> tuple[Particles, Array]:
        """The visible final-state particles, and the pT of the invisible ones per event.

        JEWEL's dummies are left out, and its scattering centres are subtracted up to
        `recoil_limit`, unless that is None. `dropped` counts what was left out.
        """
        jewel = self.generator == "jewel"
        final = np.flatnonzero((self.status == 1) | (jewel & (self.status == 4)))
        is_invisible = np.isin(np.abs(self.pid[final]), INVISIBLE)
        invisible = self.pick(final[is_invisible])
        met = np.hypot(
            invisible.sum(invisible.pt * np.cos(invisible.phi)),
            invisible.sum(invisible.pt * np.sin(invisible.phi)),
        )
        visible = without_zero_momentum(self.pick(final[~is_invisible]), dropped)
        if jewel:
            is_dummy = (visible.pid == 111) & (visible.pt < 2e-6)
            dropped["JEWEL dummies"] += int(is_dummy.sum())
            visible = visible.where(~is_dummy)
            centres = self.pick(np.flatnonzero(self.status == 3))
            if recoil_limit is not None and len(centres.pt):
                dropped["scattering centres subtracted"] += len(centres.pt)
                centres.charge[:] = 0
                visible = subtract_centres(visible, centres.where(centres.pt > 0), recoil_limit)
        return visible, met


def without_zero_momentum(particles: Particles, dropped: Counter[str]) -> Particles:
    """Drop, and count, the particles with no transverse momentum: they have no direction."""
    kept = particles.where(particles.pt > 0)
    dropped["zero momentum"] += len(particles.pt) - len(kept.pt)
    return kept


def charge_of(pid: Array) -> Array:
    """The electric charge of PDG codes, to the nearest whole unit; 0 for unknown codes."""
    from particle.pdgid import three_charge

    codes = np.unique(pid)
    charges = np.array([round((three_charge(code) or 0) / 3) for code in codes.tolist()], np.int8)
    return charges[np.searchsorted(codes, pid)]
