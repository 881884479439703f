"""A tagger's measured efficiencies in data and simulation, and the scale factors between them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from qganalysis.display import shown
from qganalysis.topics.efficiency import FLAVOURS, Efficiencies
from qganalysis.topics.kappas import Interval
from qganalysis.topics.result import TopicResult

#: A bin's edges; None stands for all the jets.
Span = tuple[float, float] | None


@shown
@dataclass(frozen=True)
class Calibration:
    """A tagger's efficiencies without labels, in data and in simulation."""

    tagger: str
    #: +1 if quarks have the higher values, else −1. Thresholds apply to the value times this.
    sign: int
    #: Each working point's place among the thresholds.
    working_points: Mapping[str, int]
    data: Mapping[Span, Efficiencies]
    simulation: Mapping[Span, Efficiencies]
    #: The topic fits behind them, under "data" and "simulation".
    fits: Mapping[str, TopicResult]
    notes: tuple[str, ...] = ()

    @property
    def auc(self) -> Interval:
        """In data, without labels."""
        return self.data[None].auc

    def scale_factor(self, working_point: str, flavour: str, span: Span = None) -> Interval | None:
        """Data over simulation; None where the simulated efficiency is compatible with zero."""
        at = (slice(None), FLAVOURS.index(flavour), self.working_points[working_point])
        data, simulated = self.data[span].draws[at], self.simulation[span].draws[at]
        return Interval.of(data / simulated) if np.median(simulated) > 3 * simulated.std() else None

    def _threshold(self, working_point: str) -> float:
        return float(self.sign * self.data[None].thresholds[self.working_points[working_point]])

    def describe(self) -> dict[str, Any]:
        """The content of `calibration.json`."""
        whole, *bins = ({"span": span, **self._describe(span)} for span in self.data)
        return {
            "tagger": self.tagger,
            "keep": "at or above" if self.sign > 0 else "at or below",
            "thresholds": {name: self._threshold(name) for name in self.working_points},
            **whole,
            "binned_by": self.fits["data"].binned_by or None,
            "bins": bins,
            "notes": self.notes,
            "topic_fits": {name: fit.describe() for name, fit in self.fits.items()},
        }

    def _describe(self, span: Span) -> dict[str, Any]:
        record: dict[str, Any] = {"simulation": None, "scale_factors": None}
        for source, found in (("data", self.data), ("simulation", self.simulation)):
            if found:
                own = found[span]
                points = {
                    name: {flavour: asdict(own.at(place, k)) for k, flavour in enumerate(FLAVOURS)}
                    for name, place in self.working_points.items()
                }
                curve = own.curve() | {"thresholds": self.sign * own.thresholds}
                record[source] = {
                    "auc": asdict(own.auc),
                    "labelled_auc": own.labelled_auc,
                    "efficiencies": points,
                    "curve": curve,
                }
        if self.simulation:
            record["scale_factors"] = {
                name: {
                    f: (factor := self.scale_factor(name, f, span)) and asdict(factor)
                    for f in FLAVOURS
                }
                for name in self.working_points
            }
        return record

    def correction_set(self, column: str, edges: list[float]) -> dict[str, Any]:
        """The scale factors in correctionlib's schema. Outside `edges` it raises an error.

        A working point with an unmeasured factor is left out, so asking for it raises too.
        """
        spans: list[Span] = [span for span in self.data if span] or [None]
        factors = {
            point: {
                flavour: [self.scale_factor(point, flavour, span) for span in spans]
                for flavour in FLAVOURS
            }
            for point in self.working_points
        }

        def category(name: str, content: Mapping[str, Any]) -> dict[str, Any]:
            return {
                "nodetype": "category",
                "input": name,
                "content": [{"key": k, "value": v} for k, v in content.items()],
            }

        def binned(found: list[Any], systematic: str) -> dict[str, Any]:
            values = [
                {"nominal": f.value, "down": f.interval_68[0], "up": f.interval_68[1]}[systematic]
                for f in found
            ]
            return {
                "nodetype": "binning",
                "input": column,
                "edges": edges,
                "content": values,
                "flow": "error",
            }

        def by_point(systematic: str) -> dict[str, Any]:
            return {
                point: category(
                    "flavour",
                    {f: binned(found, systematic) for f, found in own.items() if all(found)},
                )
                for point, own in factors.items()
                if any(map(all, own.values()))
            }

        cuts = ", ".join(
            f"{name}: {'≥' if self.sign > 0 else '≤'} {self._threshold(name):.6g}"
            for name in factors
        )
        inputs = [
            {"name": name, "type": "string"} for name in ("systematic", "working_point", "flavour")
        ]
        correction = {
            "name": "efficiency_scale_factor",
            "description": f"Data over simulation, for jets whose {self.tagger} passes ({cuts}).",
            "version": 1,
            "inputs": [*inputs, {"name": column, "type": "real"}],
            "output": {"name": "weight", "type": "real"},
            "data": category(
                "systematic",
                {s: category("working_point", by_point(s)) for s in ("nominal", "up", "down")},
            ),
        }
        return {"schema_version": 2, "corrections": [correction]}

    def __str__(self) -> str:
        lines = []
        for source, found in (("data", self.data), ("simulation", self.simulation)):
            if found:
                truth = found[None].labelled_auc
                lines.append(
                    f"AUC of {self.tagger} in {source}, without labels: {found[None].auc}"
                    + (f" (labelled: {truth:.3f})" if truth else "")
                )
        for name, place in self.working_points.items():
            line = (
                f"{name}: quark efficiency {self.data[None].at(place, 0)}, "
                f"gluon efficiency {self.data[None].at(place, 1)}"
            )
            factors = (
                " and ".join(str(self.scale_factor(name, f) or "unmeasured") for f in FLAVOURS)
                if self.simulation
                else ""
            )
            lines.append(line + f"; scale factors {factors}" * bool(factors))
        return "\n".join(lines + [f"note: {note}" for note in self.notes])
