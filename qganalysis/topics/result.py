"""Everything that a topic analysis of two samples gives."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from qganalysis.display import Table, shown
from qganalysis.errors import UntrustworthyError
from qganalysis.topics.fit import TopicFit
from qganalysis.topics.kappas import Interval, Kappas
from qganalysis.topics.spectrum import Spectrum, table_of


@dataclass(frozen=True)
class Labelled:
    """A sample's quark fraction by its truth labels, q / (q + g), and its share with neither."""

    value: float
    error: float
    unmatched_share: float


@shown
@dataclass(frozen=True)
class Distributions:
    """One observable in the two samples, in the two topics, and for labelled jets if known."""

    a: Spectrum
    b: Spectrum
    topic1: Spectrum | None = None
    topic2: Spectrum | None = None
    quark: Spectrum | None = None
    gluon: Spectrum | None = None

    @property
    def present(self) -> dict[str, Spectrum]:
        return {name: spectrum for name, spectrum in vars(self).items() if spectrum is not None}

    def __str__(self) -> str:
        return str(table_of(self.present))


@shown
@dataclass(frozen=True)
class TopicResult:
    """Topic 1 is the one that sample A is enriched in."""

    fit: TopicFit
    names: tuple[str, str]
    observable: str
    #: Why the topics are not to be called quarks and gluons; None where they may be.
    caveat: str | None
    distributions: Mapping[str, Distributions]
    labelled: tuple[Labelled, Labelled] | None = None
    #: Whether A is the gluon-enriched sample, so that topic 1 is gluon-like.
    swapped: bool = False
    #: The same fit by other methods.
    cross_checks: Mapping[str, TopicFit] = field(default_factory=dict)
    #: The κ of quarks and gluons themselves, given a reducibility from labelled simulation.
    parton_kappas: Kappas | None = None
    #: The fits in bins of `binned_by`, by their edges.
    bins: Mapping[tuple[float, float], "TopicResult"] = field(default_factory=dict)
    binned_by: str = ""
    notes: tuple[str, ...] = ()
    #: The same analysis under each weight variation and each shift of the inputs.
    variations: Mapping[str, "TopicResult"] = field(default_factory=dict)
    #: How quarks and gluons differ between the samples, and what that does to the fractions.
    label_check: Mapping[str, Any] | None = None

    @property
    def kappas(self) -> Kappas:
        if self.fit.kappas is None:
            raise UntrustworthyError(self.fit.problem)
        return self.fit.kappas

    @property
    def kappa_ab(self) -> Interval:
        return self.kappas.intervals[0]

    @property
    def kappa_ba(self) -> Interval:
        return self.kappas.intervals[1]

    @property
    def fraction_a(self) -> Interval:
        """The share of topic 1 in A."""
        return self.kappas.fractions[0]

    @property
    def fraction_b(self) -> Interval:
        return self.kappas.fractions[1]

    @property
    def quark_fractions(self) -> list[Interval] | None:
        """Of A and B; None where topic fractions cannot soundly be called that."""
        if self.parton_kappas is not None:
            return self.parton_kappas.fractions
        return self.fit.kappas.fractions if self.fit.kappas and self.caveat is None else None

    @property
    def systematics(self) -> dict[str, dict[str, float | str]]:
        """For each variation, the change in each κ and fraction, or why there is none."""
        if self.fit.kappas is None:
            return {}
        names = ("kappa_ab", "kappa_ba", "fraction_a", "fraction_b")
        return {
            variation: {"problem": other.fit.problem}
            if other.fit.problem
            else {name: getattr(other, name).value - getattr(self, name).value for name in names}
            for variation, other in self.variations.items()
        }

    @property
    def problems(self) -> list[str]:
        """Why the fit, or that of any bin, cannot be trusted."""
        binned = [
            f"{self.binned_by} from {low:g} to {high:g}: {problem}"
            for (low, high), result in self.bins.items()
            for problem in result.problems
        ]
        return [self.fit.problem, *binned] if self.fit.problem else binned

    def describe(self) -> dict[str, Any]:
        """The content of `topics.json`."""
        quark = self.quark_fractions
        record = self.fit.describe() | {
            "observable": self.observable,
            "samples": self.names,
            "fraction_meaning": "quark" if self.caveat is None else "topic",
            "fraction_caveat": self.caveat,
            "topic1_is_gluon_like": self.swapped,
            "demixed_into": "quarks and gluons" if self.parton_kappas else "topics",
        }
        for k, sample in enumerate("ab"):
            record[f"quark_fraction_{sample}"] = asdict(quark[k]) if quark else None
            record[f"labelled_fraction_{sample}"] = (
                asdict(self.labelled[k]) if self.labelled else None
            )
        return record | {
            "cross_checks": {name: fit.describe() for name, fit in self.cross_checks.items()},
            "binned_by": self.binned_by or None,
            "bins": [
                {"low": low, "high": high, **r.describe()} for (low, high), r in self.bins.items()
            ],
            "notes": self.notes,
            "systematics": self.systematics,
            "label_check": self.label_check,
        }

    def _details(self) -> list[Table]:
        names = ("κ_AB", "κ_BA", *(f"topic 1 in {name}" for name in self.names))
        rows = [
            [name, method, str(found), "{:.3f}–{:.3f}".format(*found.interval_95)]
            for method, fit in {self.fit.settings.method: self.fit, **self.cross_checks}.items()
            if fit.kappas
            for name, found in zip(names, fit.kappas.intervals + fit.kappas.fractions, strict=True)
        ]
        return [Table("Intervals", ["Quantity", "Method", "68%", "95%"], rows)] if rows else []

    def __str__(self) -> str:
        lines = [f"{self.observable}, by the {self.fit.settings.method} method"]
        if self.fit.kappas is None:
            return f"{lines[0]}: {self.fit.problem}"
        for name, kappa, bound in zip(
            ("AB", "BA"), self.kappas.intervals, self.fit.upper_bound_only, strict=True
        ):
            lines.append(f"κ_{name} = {kappa}" + " (an upper bound only)" * bound)
        for k, (name, fraction) in enumerate(zip(self.names, self.kappas.fractions, strict=True)):
            line = f"{'topic 1' if self.caveat else 'quark'} fraction of {name} = {fraction}"
            line += (
                f"; quark fraction {self.parton_kappas.fractions[k]}" if self.parton_kappas else ""
            )
            lines.append(
                line + (f" (labelled: {self.labelled[k].value:.3f})" if self.labelled else "")
            )
        for (low, high), result in self.bins.items():
            lines.append(f"{self.binned_by} from {low:g} to {high:g}:")
            own = str(result).splitlines()
            lines += [f"  {line}" for line in own[1:] or own if line != f"note: {self.caveat}"]
        for name, change in list(self.systematics.items())[:10]:
            moved = (
                change.get("problem")
                or f"{change['fraction_a']:+.4f} and {change['fraction_b']:+.4f}"
            )
            lines.append(f"fractions under {name}: {moved}")
        caveat = [self.caveat] if self.caveat and not self.parton_kappas else []
        return "\n".join(lines + [f"note: {note}" for note in (*caveat, *self.notes)])
