"""The files of a topic analysis."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qganalysis.errors import UntrustworthyError
from qganalysis.io.histogram_files import write_root_histograms
from qganalysis.io.places import Location, place
from qganalysis.provenance import read_record, stamp, to_json, write_record
from qganalysis.topics.kappas import Kappas
from qganalysis.topics.result import Distributions, TopicResult
from qganalysis.topics.spectrum import Spectrum
from qganalysis.workflow.topic_settings import TopicSettings

STAGE, CLAIMS = "topics", ("topics.json", "topics.root", "topics.csv", "distributions.json")


@dataclass(frozen=True)
class StoredTopics:
    """A topic analysis read back from its folder."""

    #: The content of `topics.json`.
    summary: dict[str, Any]
    kappas: Kappas
    parton_kappas: Kappas | None
    distributions: Mapping[str, Distributions]


def read_topics(folder: Location) -> StoredTopics:
    """What `topics` wrote: its numbers, the draws of κ, and each distribution with its
    covariance.
    """
    summary = read_record(place(folder) / "topics.json", "topics", "topics")
    if not summary["converged"]:
        raise UntrustworthyError(f"{folder}: {summary['problem']}")
    stored = read_record(place(folder) / "distributions.json", "topics", "topics")
    distributions = {
        name: Distributions(**{part: Spectrum.from_description(s) for part, s in parts.items()})
        for name, parts in stored["distributions"].items()
    }
    partons = stored["parton_kappas"] and Kappas(*np.array(stored["parton_kappas"]))
    return StoredTopics(summary, Kappas(*np.array(stored["kappas"])), partons, distributions)


def write_topics(result: TopicResult, folder: Path, settings: TopicSettings, inputs: Any) -> None:
    about = {"settings": recorded(settings), "inputs": inputs}
    write_record(folder / "topics.json", {**stamp("topics"), **result.describe(), **about})
    spectra = {name: own.present for name, own in result.distributions.items()}
    draws = {
        name: kappas and np.round([kappas.draws, kappas.plateau], 7)
        for name, kappas in (("kappas", result.fit.kappas), ("parton_kappas", result.parton_kappas))
    }
    described = {
        name: {part: s.describe() for part, s in parts.items()} for name, parts in spectra.items()
    }
    record = {**stamp("topics"), **draws, "distributions": described}
    (folder / "distributions.json").write_text(to_json(record, None), encoding="utf-8")
    write_spectra(folder / "topics", spectra)
    varied = {
        f"{name}_{variation}": {
            part: s for part, s in own.present.items() if part.startswith("topic")
        }
        for variation, other in result.variations.items()
        for name, own in other.distributions.items()
    }
    if result.systematics:
        write_spectra(folder / "varied_topics", varied)
        names = ("kappa_ab", "kappa_ba", "fraction_a", "fraction_b", "problem")
        rows = [
            [variation, *(change.get(name, "") for name in names)]
            for variation, change in result.systematics.items()
        ]
        _write_csv(folder / "systematics.csv", ["variation", *names], rows)
    for (low, high), own in result.bins.items():
        below = folder / "bins" / f"{low:g}_{high:g}"
        below.mkdir(parents=True)
        write_topics(own, below, settings, inputs)


def write_spectra(stem: Path, spectra: Mapping[str, Mapping[str, Spectrum]]) -> None:
    """As `stem`.root, with a histogram NAME_PART for each, and as `stem`.csv."""
    flat = {f"{name}_{part}": s for name, parts in spectra.items() for part, s in parts.items()}
    write_root_histograms(
        stem.with_suffix(".root"),
        {re.sub("[/;:]", "_", name): s.to_hist() for name, s in flat.items()},
    )
    rows = [
        [name, *row]
        for name, s in flat.items()
        for row in np.column_stack(
            [s.edges[:-1] + s.widths / 2, s.widths / 2, s.values, s.errors]
        ).tolist()
    ]
    _write_csv(stem.with_suffix(".csv"), ["name", "centre", "half_width", "value", "error"], rows)


def _write_csv(path: Path, header: list[str], rows: list[list[Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for name, *values in rows:
            # A spreadsheet would run a cell that starts like a formula.
            cell = f"'{name}" if name[:1] in ("=", "+", "-", "@", "\t", "\r") else name
            writer.writerow([cell, *(f"{v:.10g}" if isinstance(v, float) else v for v in values)])


def recorded(settings: TopicSettings) -> dict[str, Any]:
    """The settings as JSON, with a name in place of each object."""
    return settings.model_dump(mode="json", fallback=_name_of)


def _name_of(value: Any) -> str:
    return str(getattr(value, "folder", None) or f"{type(value).__name__} in memory")
