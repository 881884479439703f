"""HepMC files as a source of particle-level events."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from qganalysis.errors import InputError, unknown_name
from qganalysis.io.hepmc_stream import Batch, Header, batches, decompressed, version_of
from qganalysis.io.settings import InputSettings
from qganalysis.io.source import Layout, Source, require_few_particles, require_finite
from qganalysis.jets.events import Events
from qganalysis.jets.generators import GeneratorRecord, charge_of
from qganalysis.jets.identity import event_ids
from qganalysis.jets.particles import Array, Particles, cylindrical
from qganalysis.jets.settings import Level

_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_NOMINAL = re.compile(r"weight|nominal|default|baseline|central|0|", re.IGNORECASE)
#: Bookkeeping that generators store among the weights.
_AUXILIARY = re.compile(r"NTrials|MEWeight|WeightNormalisation|UserHook|(EXTRA|IRREG|AUX)[_:].*")


def recognises(head: bytes) -> bool:
    return head.startswith(_COMPRESSED) or b"HepMC::" in head


def is_compressed_hepmc(head: bytes, path: str) -> bool:
    if not head.startswith(_COMPRESSED):
        return False
    with decompressed(path) as stream:
        return b"HepMC::" in stream.read(256)


def open_source(path: str, settings: InputSettings, level: Level | None) -> Source:
    if level == "detector":
        raise InputError("HepMC has no detector level. Use the particle level, or run Delphes.")
    for column in settings.columns.values():
        if column != "impact_parameter":
            raise unknown_name("event value", column, ["impact_parameter"])
    for key in ("particles", "truth", "met", "tree"):
        if getattr(settings, key):
            raise InputError(f"`input.{key}` names branches, which HepMC does not have.")
    with decompressed(path) as stream:
        # Of the text, so that a compressed copy is known for the same file.
        head = stream.read(2**18)
    version = version_of(head[: 2**16])
    first = next(batches(path, 2**16), None)
    if first is None:
        raise InputError("the file has no events. Check the log of the generator.")
    names = _weight_names(first.headers[0])
    real = [name for name in names if not _AUXILIARY.fullmatch(name)]
    nominal = next((name for name in real if _NOMINAL.fullmatch(name)), real[0] if real else None)
    nominal = settings.completed(weight=nominal).weight
    variations = settings.variations
    if nominal is None:
        variations = {}
    if variations is None:
        # Weights without names may be bookkeeping, so they are variations only on request.
        variations = {n: n for n in real if n not in (nominal, "nominal") and not n.isdigit()}
    found = settings.model_copy(update={"weight": nominal, "variations": variations})
    identity = hashlib.blake2b(head, digest_size=16).hexdigest()
    _weights(first.headers[:1], found, 0)
    layout = Layout(f"HepMC {version}", found, "particle", "particles")
    contents = (*names, *["impact_parameter"] * bool(first.headers[0].impact_parameter > 0))
    return Source(path, identity, layout, partial(_read, path, found, identity), contents=contents)


def _weight_names(header: Header) -> tuple[str, ...]:
    names = header.weight_names or tuple(str(i) for i in range(len(header.weights)))
    if len(names) != len(header.weights):
        raise InputError(
            f"line {header.line}: the event has {len(header.weights)} weights for "
            f"{len(names)} weight names. Copy or make the file again."
        )
    return names


def _weights(headers: list[Header], settings: InputSettings, first_entry: int) -> list[Array]:
    """The nominal weights, and then each variation's. They are found by name in every event."""
    if settings.weight is None:
        return [np.ones(len(headers))]
    wanted = [settings.weight, *(settings.variations or {}).values()]
    rows, names, places = [], None, []
    for header in headers:
        if (current := _weight_names(header)) != names:
            names = current
            for name in wanted:
                if name not in names:
                    raise unknown_name("weight", name, names, f"line {header.line}")
            places = [names.index(name) for name in wanted]
        rows.append([header.weights[place] for place in places])
    return [require_finite(w, "a weight", first_entry, None) for w in np.array(rows).T.copy()]


def _read(
    path: str,
    settings: InputSettings,
    identity: str,
    start: int,
    stop: int | None,
) -> Iterator[Events]:
    first = 0
    for batch in batches(path):
        entries = first + np.arange(len(batch.headers))
        first += len(entries)
        low, high = np.searchsorted(entries, [start, first if stop is None else stop])
        if low < high:
            offsets = batch.offsets[low : high + 1]
            rows = batch.particles[offsets[0] : offsets[-1]]
            wanted = Batch(batch.headers[low:high], offsets - offsets[0], rows)
            yield _events(wanted, settings, identity, entries[low:high])
        if stop is not None and first >= stop:
            return


def _events(batch: Batch, settings: InputSettings, identity: str, entries: Array) -> Events:
    require_few_particles(batch.offsets, int(entries[0]))
    pid, status = (batch.particles[:, column].astype(np.int32) for column in (0, 6))
    to_gev = np.array([header.to_gev for header in batch.headers])

    def pick(index: Array) -> Particles:
        offsets = np.searchsorted(index, batch.offsets)
        px, py, pz, _, mass = batch.particles[index, 1:6].T * np.repeat(to_gev, np.diff(offsets))
        fields = dict(zip(("pt", "eta", "phi"), cylindrical(px, py, pz), strict=True))
        fields |= {"mass": np.maximum(mass, 0), "pid": pid[index], "charge": charge_of(pid[index])}
        return Particles.from_columns(offsets, fields)

    record = GeneratorRecord(batch.offsets, status, pid, pick, settings.generator)
    dropped: Counter[str] = Counter()
    particles, met = record.final_state(settings.recoil_limit, dropped)
    partons, rule = record.partons()
    weight, *varied = _weights(batch.headers, settings, int(entries[0]))
    factor = weight if settings.relative_variations else 1
    columns = {n: np.array([h.impact_parameter for h in batch.headers]) for n in settings.columns}
    return Events(
        particles=particles,
        event=event_ids(identity, entries),
        entry=entries,
        weight=weight,
        variations={n: w * factor for n, w in zip(settings.variations or {}, varied, strict=True)},
        columns={"met": met, **columns},
        partons=partons,
        truth_rule=rule,
        generator=record.generator,
        dropped=+dropped,
    )
