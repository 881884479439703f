"""From named columns to the event record, for every columnar format."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from qganalysis.errors import BadFileError, InputError, unknown_name
from qganalysis.io.settings import Collection, InputSettings
from qganalysis.io.source import require_few_particles, require_finite
from qganalysis.jets.events import Events, TruthRule
from qganalysis.jets.generators import GeneratorRecord, charge_of, without_zero_momentum
from qganalysis.jets.identity import event_ids
from qganalysis.jets.particles import Array, Particles, cylindrical, offsets_of
from qganalysis.jets.truth import GLUON, QUARK, UNMATCHED, label_of

_INDEXED = re.compile(r"(.+)\[(\d+)\]")
_MOMENTA = ("pt", "px", "py", "pz", "mass", "energy")


_MEV_LIKE = 1500


class UnitsError(BadFileError):
    """The momenta are too large to be in GeV."""


class Column(NamedTuple):
    """One value per row if `offsets` is None, else one list per row."""

    offsets: Array | None
    values: Array

    @classmethod
    def of(cls, array: ak.Array, name: str) -> "Column":
        if array.ndim > 2 or array.fields:
            raise InputError(
                f"branch {name!r} is nested ({array.type.content}). "
                "Each row must hold a number or one list of numbers: store a row per jet."
            )
        offsets = None
        if array.ndim == 2:
            offsets = offsets_of(ak.to_numpy(ak.fill_none(ak.num(array), 0)))
            array = ak.flatten(array)
        values = ak.to_numpy(array)
        if values.dtype.kind not in "biuf":
            raise InputError(f"branch {name!r} holds {array.type.content}, not numbers.")
        if np.ma.is_masked(values):
            values = values.astype(float).filled(np.nan)
        return cls(offsets, np.asarray(values))


def branches_used(settings: InputSettings, available: Iterable[str]) -> list[str]:
    """The branches that `settings` reads; an error lists the file's own if one is absent."""
    collections = [*settings.particles, *([settings.truth] if settings.truth else [])]
    per_row = [settings.weight, settings.label, settings.event, settings.met]
    per_row += [*(settings.variations or {}).values(), *settings.columns.values()]
    names = [name for collection in collections for name in collection.branches.values()]
    names += [_split_index(name)[0] for name in per_row if name]
    available = list(available)
    for name in names:
        if name not in available:
            stem = re.split(r"[._]", name)[0]
            raise unknown_name("branch", name, sorted(available, key=lambda n: stem not in n))
    return list(dict.fromkeys(names))


def read_mapped(
    read: Callable[[str], Column], settings: InputSettings, identity: str, entries: Array
) -> Events:
    """The event record of the rows `entries`, whose columns `read` supplies."""
    reader = _Reader(cache(read), settings, entries)
    dropped: Counter[str] = Counter()
    columns = {
        name: reader.per_row(branch).astype(float) for name, branch in settings.columns.items()
    }
    record = None
    collections = []
    for collection in settings.particles:
        if collection.status:
            record = reader.record(collection)
            particles, columns["met"] = record.final_state(settings.recoil_limit, dropped)
        else:
            particles = without_zero_momentum(reader.particles(collection), dropped)
        collections.append(particles)
    if settings.met:
        columns["met"] = reader.per_row(settings.met) * reader.to_gev

    partons, labels = None, None
    rule: TruthRule = "none"
    if settings.truth and settings.truth.status:
        record = reader.record(settings.truth)
    if settings.label:
        labels, rule = _labels(reader.per_row(settings.label), settings), "given"
    elif settings.truth and not settings.truth.status:
        partons, rule = reader.particles(settings.truth), "nearest hard parton"
        partons = partons.where((label_of(partons.pid) != UNMATCHED) & (partons.pt > 0))
    elif record is not None:
        partons, rule = record.partons()

    weight = reader.weight(settings.weight) if settings.weight else np.ones(len(entries))
    factor = weight if settings.relative_variations else 1
    has_pid = all(c.pid is not None for c in settings.particles)
    has_charge = all(c.charge is not None or c.pid is not None for c in settings.particles)
    merged = Particles.merge(collections)
    if (
        "units" not in settings.model_fields_set
        and merged.pt.size >= 20
        and np.quantile(merged.pt[:10_000], 0.9) > _MEV_LIKE
    ):
        raise UnitsError(
            f"a tenth of the particles would be above {_MEV_LIKE} GeV, so these look like MeV. "
            "Set `input.units` to MeV, or to GeV if they really are."
        )
    return Events(
        particles=merged,
        event=event_ids(identity, reader.per_row(settings.event) if settings.event else entries),
        entry=entries,
        weight=weight,
        variations={n: reader.weight(b) * factor for n, b in (settings.variations or {}).items()},
        columns=columns,
        partons=partons,
        labels=labels,
        truth_rule=rule,
        generator="unknown" if record is None else record.generator,
        known=frozenset(["pid"] * has_pid + ["charge"] * has_charge),
        ready_made=settings.rows == "jets",
        dropped=+dropped,
    )


def _split_index(name: str) -> tuple[str, int | None]:
    indexed = _INDEXED.fullmatch(name)
    return (indexed[1], int(indexed[2])) if indexed else (name, None)


def _labels(codes: Array, settings: InputSettings) -> Array:
    if settings.label_codes == "pdg":
        if (codes == 0).any() and np.isin(codes, (-1, 0, 1)).all() and len(codes) >= 20:
            raise InputError(
                f"branch {settings.label!r} holds only 0 and ±1, which are not PDG codes of "
                "quarks and gluons. If 1 means quark, set `input.label_codes: quark_is_1`."
            )
        return label_of(codes)
    if (codes > 1).any():
        raise InputError(
            f"branch {settings.label!r} holds {codes.max():g}, but `label_codes: quark_is_1` "
            "takes 1 for quarks, 0 for gluons and a negative number for neither."
        )
    return np.select([codes == 1, codes == 0], [QUARK, GLUON], UNMATCHED)


class _Reader:
    def __init__(self, read: Callable[[str], Column], settings: InputSettings, entries: Array):
        self.read = read
        self.settings = settings
        self.first = int(entries[0]) if len(entries) else 0
        self.to_gev = 1e-3 if settings.units == "mev" else 1.0

    def per_row(self, name: str) -> Array:
        branch, index = _split_index(name)
        offsets, values = self.read(branch)
        if offsets is not None:
            counts = np.diff(offsets)
            wrong = counts != 1 if index is None else counts <= index
            if wrong.any():
                where = (
                    f"entry {self.first + int(wrong.argmax())}: "
                    f"{branch!r} has {counts[wrong][0]} values"
                )
                if index is not None:
                    raise InputError(f"{where}, so there is no {name}. They are counted from 0.")
                raise InputError(
                    f"{where}, but must be one value a row. Choose one, as in {branch}[0]."
                )
            values = values[offsets[:-1] + (index or 0)]
        return values.astype(np.float64 if values.dtype.kind == "f" else np.int64)

    def weight(self, name: str) -> Array:
        return require_finite(self.per_row(name).astype(float), name, self.first, None)

    def offsets(self, collection: Collection) -> Array:
        """The offsets that all the collection's branches share."""
        names = list(collection.branches.values())
        first = self.read(names[0]).offsets
        for name in names:
            offsets = self.read(name).offsets
            if first is None or offsets is None or not np.array_equal(offsets, first):
                raise InputError(
                    f"branch {name!r} must hold one list a row, as long as that of {names[0]!r}."
                )
        assert first is not None
        require_few_particles(first, self.first)
        return first

    def record(self, collection: Collection) -> GeneratorRecord:
        status, pid = (
            self.read(collection.branches[name]).values.astype(np.int32)
            for name in ("status", "pid")
        )
        return GeneratorRecord(
            self.offsets(collection),
            status,
            pid,
            lambda index: self.particles(collection, index),
            self.settings.generator,
        )

    def particles(self, collection: Collection, index: Array | None = None) -> Particles:
        offsets = self.offsets(collection)
        if index is not None:
            offsets = np.searchsorted(index, offsets)
        fields: dict[str, Any] = {n: v for n, v in collection if isinstance(v, int)}
        for name, branch in collection.branches.items():
            values = self.read(branch).values
            values = values if index is None else values[index]
            values = values.astype(np.float64 if values.dtype.kind == "f" else np.int64)
            if name not in collection.extra:
                require_finite(values, branch, self.first, offsets)
            fields[name] = values * self.to_gev if name in _MOMENTA else values
        fields.pop("status", None)
        if "px" in fields:
            momentum = cylindrical(fields.pop("px"), fields.pop("py"), fields.pop("pz"))
            fields["pt"], fields["eta"], fields["phi"] = momentum
        if (fields["pt"] < 0).any():
            raise InputError(f"branch {collection.pt!r} has negative values, so it is not a pT.")
        # Some files keep a jet's φ continuous by letting it pass 2π a little.
        if np.abs(fields["phi"]).max(initial=0) > 10:
            raise InputError(f"branch {collection.phi!r} goes beyond 2π; φ must be in radians.")
        if (energy := fields.pop("energy", None)) is not None and "mass" not in fields:
            size = fields["pt"] * np.cosh(np.clip(fields["eta"], -50, 50))
            fields["mass"] = np.sqrt(np.maximum(energy**2 - size**2, 0))
        fields["mass"] = np.maximum(fields.get("mass", 0.0), 0)
        if (weight := fields.pop("weight", None)) is not None:
            fields["pt"], fields["mass"] = fields["pt"] * weight, fields["mass"] * weight
        if "charge" not in fields and "pid" in fields and collection is not self.settings.truth:
            fields["charge"] = charge_of(np.broadcast_to(fields["pid"], offsets[-1]).astype(int))
        return Particles.from_columns(offsets, fields)
