"""EnergyFlow's npz layout: `X` is (jets, particles, [pT, y, φ, PID]), zero-padded; `y` is 1
for quarks.
"""

import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import numpy as np

from qganalysis.errors import InputError
from qganalysis.io.mapped import Column, read_mapped
from qganalysis.io.places import place
from qganalysis.io.settings import Collection, InputSettings
from qganalysis.io.source import Layout, Source, content_identity
from qganalysis.jets.events import Events
from qganalysis.jets.particles import offsets_of
from qganalysis.jets.settings import Level

_BATCH_BYTES = 2**23


def recognises(head: bytes) -> bool:
    return head.startswith(b"PK")


def open_source(path: str, settings: InputSettings, level: Level | None) -> Source:
    for key in ("particles", "truth", "weight", "variations", "label", "event", "met", "columns"):
        if getattr(settings, key):
            raise InputError(f"`input.{key}` does not apply to EnergyFlow's layout of X and y.")
    with place(path).open("rb") as stream, zipfile.ZipFile(stream) as archive:
        names = tuple(name.removesuffix(".npy") for name in archive.namelist())
        if "X" not in names:
            raise InputError(
                f"no array 'X' of jets, as EnergyFlow writes; it has {', '.join(names)}."
            )
        shape, _ = _header(archive.open("X.npy"))
        if "y" in names and _header(archive.open("y.npy"))[0] != shape[:1]:
            raise InputError(f"'y' must hold one label for each of the {shape[0]} jets in 'X'.")
    if len(shape) != 3 or shape[2] not in (3, 4) or 0 in shape:
        raise InputError(f"'X' has shape {shape}, not (jets, particles, [pT, y, φ, PID]).")
    # The particles are massless, so that rapidity and pseudorapidity are the same.
    fields = ("pt", "eta", "phi", "pid")[: shape[2]]
    found = settings.model_copy(
        update={
            "particles": (Collection.parse({name: name for name in fields}),),
            "rows": "jets",
            "label": "y" if "y" in names else None,
            "label_codes": "quark_is_1",
        }
    )
    identity = content_identity(path)
    read = partial(_read, path, found, identity)
    layout = Layout("EnergyFlow", found, level, None)
    # A compressed array can only be read from its start, so the file is a single chunk.
    return Source(path, identity, layout, read, shape[0], 0, names, (shape[0],))


def _header(member: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    formats = np.lib.format
    major, _ = formats.read_magic(member)
    read = formats.read_array_header_1_0 if major == 1 else formats.read_array_header_2_0
    shape, fortran_order, dtype = read(member)
    if dtype.kind not in "biuf" or (fortran_order and len(shape) > 1):
        raise InputError(
            "the arrays must be plain C-ordered numbers; save np.ascontiguousarray(X)."
        )
    return shape, dtype


def _read(
    path: str, settings: InputSettings, identity: str, start: int, stop: int | None
) -> Iterator[Events]:
    with place(path).open("rb") as stream, zipfile.ZipFile(stream) as archive:
        labels = np.load(archive.open("y.npy"), allow_pickle=False) if settings.label else None
        member = archive.open("X.npy")
        shape, dtype = _header(member)
        row_bytes = shape[1] * shape[2] * dtype.itemsize
        stop = shape[0] if stop is None else min(stop, shape[0])
        member.seek(start * row_bytes, 1)
        step = _BATCH_BYTES // row_bytes + 1
        for first in range(start, stop, step):
            entries = np.arange(first, min(first + step, stop))
            padded = np.frombuffer(member.read(len(entries) * row_bytes), dtype)
            padded = padded.reshape(len(entries), *shape[1:])
            real = padded[:, :, 0] != 0
            offsets = offsets_of(real.sum(axis=1))
            fields = zip(settings.particles[0].branches, padded[real].T, strict=True)
            columns = {name: Column(offsets, values) for name, values in fields}
            if labels is not None:
                columns["y"] = Column(None, labels[entries])
            yield read_mapped(columns.__getitem__, settings, identity, entries)
