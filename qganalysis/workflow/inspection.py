"""`inspect`: what an event file holds, and a card that works for it."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from qganalysis.display import shown
from qganalysis.errors import InputError
from qganalysis.io.datasets import as_datasets
from qganalysis.io.formats import open_source, read_events
from qganalysis.io.mapped import UnitsError
from qganalysis.io.ntuple import UnmappedError
from qganalysis.io.settings import InputSettings
from qganalysis.io.source import Source
from qganalysis.jets.build import select_jets
from qganalysis.jets.events import Events
from qganalysis.jets.settings import JetSettings
from qganalysis.processors.chunks import entry_ranges

#: The starter card's window is chosen from the jets of this many events.
_TRIAL_EVENTS = 200


@shown
@dataclass(frozen=True)
class Inspection:
    """Printed, it is a card whose comments describe the files."""

    #: For each file, its facts by name.
    files: dict[str, dict[str, Any]]
    card: dict[str, Any]

    def __str__(self) -> str:
        lines = []
        for path, facts in self.files.items():
            lines += [path, *(f"  {key}: {_text(value)}" for key, value in facts.items()), ""]
        lines.append(
            "A card to start from. Save this output as card.yaml, then: "
            "qganalysis run card.yaml -o output"
        )
        comments = "".join(
            f"# {''.join(c if c.isprintable() else ' ' for c in line)}".rstrip() + "\n"
            for line in lines
        )
        return (
            comments
            + yaml.safe_dump(
                self.card, sort_keys=False, default_flow_style=None, width=100
            ).rstrip()
        )


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list):
        more = f" and {len(value) - 40} more" * (len(value) > 40)
        return (", ".join(value[:40]) or "none") + more
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def inspect(files: Any, *, input: Any = None) -> Inspection:
    """Read event files through, and say what they hold. `input` is as for `process`."""
    found = {}
    samples: dict[str, Any] = {}
    for dataset in as_datasets(files).values():
        for path in dataset.expand():
            given = InputSettings.parse(input or {}, "input").completed(tree=dataset.tree)
            source, mapping = _open(path, given.model_dump(mode="json", exclude_defaults=True))
            found[path] = _facts(source) | (
                {"mapping": "guessed from the branch names; check it"}
                if "particles" in mapping and not given.particles
                else {}
            )
            sample = {"files": path, **({"input": mapping} if mapping else {}), **_window(source)}
            stem = re.sub(r"\W", "_", Path(path).name.split(".")[0])
            samples[stem if stem not in samples else f"{stem}_{len(samples)}"] = sample
    return Inspection(
        found, {"jets": {"selection": "inclusive", "pt": 50, "eta": 2.1}, "samples": samples}
    )


def _open(path: str, mapping: dict[str, Any]) -> tuple[Source, dict[str, Any]]:
    try:
        return open_source(path, InputSettings.parse(mapping)), mapping
    except UnmappedError as error:
        if error.proposal is None:
            raise
        mapping = error.proposal | mapping
    try:
        particles = _trial(path, mapping | {"label": None}).particles
    except UnitsError:
        mapping["units"] = "MeV"
        particles = _trial(path, mapping | {"label": None}).particles
    # A row is one jet if its momentum nearly all points one way.
    total = np.hypot(*(particles.sum(component) for component in particles.momenta[:2]))
    if np.median(total / np.maximum(particles.sum(particles.pt), 1e-9)) > 0.9:
        mapping["rows"] = "jets"
    else:
        mapping = {
            key: value for key, value in mapping.items() if key not in ("rows", "label", "event")
        }
    if "label" in mapping:
        codes = _trial(
            path, mapping | {"label": None, "columns": {"code": mapping["label"]}}
        ).columns["code"]
        mapping |= {"label_codes": "quark_is_1"} if codes.max() <= 1 else {}
    return open_source(path, InputSettings.parse(mapping)), mapping


def _trial(path: str, mapping: dict[str, Any]) -> Events:
    return _first_events(open_source(path, InputSettings.parse(mapping)))


def _first_events(source: Source) -> Events:
    return next(read_events(source, 0, _TRIAL_EVENTS))


def _facts(source: Source) -> dict[str, Any]:
    sums: Counter[str] = Counter()
    dropped: Counter[str] = Counter()
    generators: set[str] = set()
    rules: set[str] = set()
    for start, stop in entry_ranges(source, None, None):
        for events in read_events(source, start, stop):
            w = events.weight
            sums.update(
                events=len(events), particles=len(events.particles.pt), negative=int((w < 0).sum())
            )
            sums.update(total=float(w.sum()), squares=float(w @ w))  # type: ignore[call-overload]
            dropped.update(events.dropped)
            generators.add(events.generator)
            rules.add(events.truth_rule)
    layout, settings = source.layout, source.layout.settings
    stems = dict.fromkeys(
        re.split(r"[._]", name)[0] for name in source.contents if re.search(r"[._]", name)
    )
    clustered = [re.split(r"[._]", next(iter(c.branches.values())))[0] for c in settings.particles]
    is_hepmc = layout.format.startswith("HepMC")
    return {
        "format": layout.format,
        settings.rows: sums["events"],
        "weights and values" if is_hepmc else "collections": list(
            source.contents if is_hepmc or len(source.contents) < 25 else stems
        ),
        "level": layout.level or "not given",
        "clustered": (layout.constituents or "particles")
        + f" ({', '.join(clustered)})" * (layout.format in ("Delphes", "NanoAOD")),
        "particles a row": round(sums["particles"] / sums["events"], 1),
        "dropped": dict(dropped),
        "generator": sorted(generators),
        "truth rule": sorted(rules),
        "weights": {
            "nominal": settings.weight or "none",
            "sum": sums["total"],
            "negative": sums["negative"],
            "effective count": round(sums["total"] ** 2 / (sums["squares"] or 1), 1),
            "variations": len(settings.variations or ()),
        },
    }


def _window(source: Source) -> dict[str, Any]:
    """Looser cuts, if the usual ones would leave the card with no jets."""
    events = _first_events(source)
    loose: list[dict[str, Any]] = [
        {},
        {"pt": 20},
        {"pt": 5},
        {"pt": 1, "constituent_pt": 0},
        {"pt": 0, "eta": 10, "constituent_pt": 0, "constituent_eta": 10},
    ]
    for window in loose:
        if len(select_jets(events, JetSettings.parse(window), ()).constituents):
            return window
    raise InputError(f"{source.path}: its first events have no final-state particles to cluster.")
