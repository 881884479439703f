"""Awkward arrays already in memory, coffea's NanoEvents among them."""

import hashlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import awkward as ak
import numpy as np

from qganalysis.errors import InputError
from qganalysis.io.mapped import Column, branches_used, read_mapped
from qganalysis.io.ntuple import UnmappedError, layout_of
from qganalysis.io.settings import InputSettings
from qganalysis.io.source import Layout, Source
from qganalysis.jets.events import Events
from qganalysis.jets.particles import Array
from qganalysis.jets.settings import Level

Paths = dict[str, tuple[str, ...]]


def leaf_paths(form: Any) -> tuple[Paths, list[str]]:
    """The path of each leaf by its branch name, and the names of those that are lists.

    A field of a record is named both as Delphes would (`A.b`) and as NanoAOD would (`A_b`), so
    that arrays read with any of coffea's schemas have the names of the file.
    """
    paths: Paths = {}
    lists: list[str] = []
    for field in form.fields:
        inner = _content(form, field)
        names = {f"{field}{mark}{leaf}": (field, leaf) for mark in "._" for leaf in inner.fields}
        names = names or {field.rpartition("/")[2]: (field,)}
        paths |= names
        if form.purelist_depth + inner.purelist_depth > 2:
            lists += names
    return paths, lists


def _content(form: Any, field: str) -> Any:
    while not form.is_record:
        form = form.content
    return form.content(field)


def open_array(
    array: ak.Array, settings: InputSettings, level: Level | None, name: str = "array"
) -> Source:
    """A source for an array with a row per event: records of branches, or lists of particles."""
    paths, lists = leaf_paths(array.layout.form)
    try:
        layout = layout_of(paths, lists, settings, level)
    except UnmappedError as error:
        # The standard field names are not a guess, so they need no mapping.
        proposal = error.proposal or {}
        if not {"pt", "particles.pt", "px", "particles.px"} & {
            *proposal.get("particles", {}).values()
        }:
            raise
        found = InputSettings.parse(proposal)
        layout = Layout("ntuple", settings.completed(**dict(found)), level, None)
    used = branches_used(layout.settings, paths)

    identity, entries = _origin(array)
    columns = {branch: Column.of(array[paths[branch]], branch) for branch in used}
    if not identity:
        momenta = columns[next(iter(layout.settings.particles[0].branches.values()))]
        identity = hashlib.blake2b(momenta.values.tobytes(), digest_size=16).hexdigest()
    size = sum(column.values.nbytes for column in columns.values()) / max(len(array), 1)
    read = partial(_read, columns, layout.settings, identity, entries)
    return Source(name, identity, layout, read, len(array), size, tuple(paths), in_memory=True)


def _origin(array: ak.Array) -> tuple[str, Array]:
    """The identity of the file that NanoEvents came from, and each event's entry in it."""
    if (factory := array.attrs.get("@events_factory")) is None:
        return "", np.arange(len(array))
    # Outside a Runner, this private key is coffea's only record of both.
    uuid, _, span = factory._partition_key.split("/")
    entries, layout = np.arange(*map(int, span.split("-"))), array.layout
    selected = isinstance(layout, ak.contents.IndexedArray)
    if (layout.content if selected else layout).length != len(entries):
        raise InputError(
            "these events are a slice of their chunk, or were changed after a selection, so their "
            "entry numbers are lost. Select with a mask, as events[mask], and add fields before it."
        )
    identity = "" if uuid == "None" else uuid.replace("-", "")
    return identity, entries[layout.index.data] if selected else entries


def _read(
    columns: dict[str, Column],
    settings: InputSettings,
    identity: str,
    entries: Array,
    start: int,
    stop: int | None,
) -> Iterator[Events]:
    stop = len(entries) if stop is None else min(stop, len(entries))

    def column(name: str) -> Column:
        offsets, values = columns[name]
        if offsets is None:
            return Column(None, values[start:stop])
        return Column(
            offsets[start : stop + 1] - offsets[start], values[offsets[start] : offsets[stop]]
        )

    yield read_mapped(column, settings, identity, entries[start:stop])
