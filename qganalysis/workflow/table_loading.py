"""Which columns, and which jets, of a table go into a topic analysis."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from qganalysis.errors import InputError
from qganalysis.io.table import JetTable
from qganalysis.jets.bosons import PROMPT_PHOTON_COLUMNS, lacks_prompt_photon
from qganalysis.jets.identity import among_training_events
from qganalysis.jets.particles import Array
from qganalysis.workflow.tables import common_description
from qganalysis.workflow.topic_settings import TopicSettings

Columns = Mapping[str, Array]
DEFAULT_DEMIX = ("shape", "fragmentation", "mass", "zg")
#: The start of a weight variation's name among the columns.
VARIED = "weight under "


class Learned(Protocol):
    """An observable that is not a column of the tables."""

    @property
    def description(self) -> Mapping[str, Any]: ...

    def __call__(self, table: JetTable) -> Array: ...


def descriptions(
    tables: Sequence[JetTable], observable: str, settings: TopicSettings, learned: Learned | None
) -> dict[str, Any]:
    shared = common_description(tables)["observables"]
    demix = dict.fromkeys(DEFAULT_DEMIX) if settings.demix is None else settings.demix
    about = {}
    for name in (observable, *demix):
        if name not in shared and all(name in table.summary["observables"] for table in tables):
            raise InputError(
                f"{name} is not the same in the two tables; score both with one tagger."
            )
        about[name] = shared.get(name, {"label": name, "kind": None, "vector": False})
    for name, given in demix.items():
        if given is not None:
            if given.a is not None or given.b is not None:
                raise InputError(f"demix {name}: A and B are jet tables, so its name is enough.")
            about[name] = about[name] | given.model_dump(
                include={"label", "edges"}, exclude_defaults=True
            )
    if learned is not None:
        about[observable] = learned.description
    if settings.label:
        about[observable] = {**about[observable], "label": settings.label}
    if about[observable]["vector"]:
        raise InputError(f"{observable} is a vector per jet: it can be demixed, but not fitted.")
    return about


def load_sample(
    table: JetTable,
    wanted: Sequence[str],
    judged: Sequence[str],
    settings: TopicSettings,
    learned: Learned | None,
) -> tuple[Columns, list[str]]:
    """The jets that a fit may use, and notes on the others. `judged` starts with the observable."""
    columns = table.columns("event", "weight", "label", "pt", "n_pf", *wanted)
    for name in wanted:
        if name not in columns:
            raise InputError(f"{name} is not a column of numbers.")
    if learned is not None:
        columns[judged[0]] = learned(table)
    if settings.systematics:
        columns |= {VARIED + name: weights for name, weights in table.variations().items()}
    unfit = {}
    if table.summary["settings"]["selection"] == "photonjet" and settings.prompt_photons:
        unfit["have no prompt photon"] = lacks_prompt_photon(table.columns(*PROMPT_PHOTON_COLUMNS))
    for name in judged:
        # A model's scores on its own training events are too extreme, and would fake anchors.
        if record := table.summary["observables"].get(name, {}).get("trained_on"):
            unfit[f"are from the events that {name} was trained on"] = among_training_events(
                columns["event"], record
            )
    notes = [
        f"{mask.sum():,} jets ({mask.mean():.1%}) {why}, and are left out"
        for why, mask in unfit.items()
        if mask.any()
    ]
    return rows_of(
        columns, ~np.any([*unfit.values(), np.zeros(len(columns["pt"]), bool)], axis=0)
    ), notes


def rows_of(columns: Columns, mask: Array) -> dict[str, Array]:
    return {name: values[mask] for name, values in columns.items()}
