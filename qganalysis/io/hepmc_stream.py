"""HepMC 2 and 3 text, plain or compressed, as batches of whole, checked events."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import numpy as np
from xopen import xopen

from qganalysis.errors import InputError
from qganalysis.io import hepmc_lines
from qganalysis.io.places import place
from qganalysis.io.source import MAX_PARTICLES
from qganalysis.jets.particles import Array

BLOCK_BYTES = 2**24
_START = {b"HepMC::IO_GenEvent-START_EVENT_LISTING": 2, b"HepMC::Asciiv3-START_EVENT_LISTING": 3}
_REMEDY = "Copy or make the file again, or remove that event."
_PROBLEMS = {
    hepmc_lines.MALFORMED: "a field is missing, extra or not a number",
    hepmc_lines.NOT_FINITE: "a value is not a finite number",
    hepmc_lines.OUTSIDE_EVENT: "a particle or vertex stands before any event",
}


@dataclass
class Header:
    """What precedes one event's particles."""

    line: int
    #: The scanner's running counts (particles, vertices, announced particles) at its start.
    counts: list[int]
    #: The number of vertices (HepMC 2) or particles (HepMC 3) that the event says it has.
    declared: int
    weights: list[float]
    weight_names: tuple[str, ...]
    to_gev: float = 1.0
    impact_parameter: float = math.nan


@dataclass(frozen=True)
class Batch:
    headers: list[Header]
    offsets: Array
    #: Rows of (PDG code, px, py, pz, E, m, status), in each event's own unit.
    particles: Array


@contextmanager
def decompressed(path: str) -> Iterator[IO[bytes]]:
    with place(path).open("rb") as raw, xopen(raw, "rb", threads=0) as stream:
        yield stream


def version_of(head: bytes) -> int:
    for marker, version in _START.items():
        if marker in head:
            return version
    raise InputError(
        "the content is not HepMC 2 (IO_GenEvent) or HepMC 3 (Asciiv3) text; "
        f"it starts with {head.strip()[:40]!r}."
    )


def batches(path: str, block_bytes: int = BLOCK_BYTES) -> Iterator[Batch]:
    """The file's events, some `block_bytes` of text at a time."""
    with decompressed(path) as stream:
        parser, pending, at_end = None, b"", False
        while not at_end:
            try:
                block = stream.read(block_bytes)
            except EOFError:
                raise InputError(
                    f"the compressed file is truncated after line {parser.lines if parser else 0}. "
                    "Copy or make it again."
                ) from None
            pending, at_end = pending + block, not block
            cut = len(pending) if at_end else pending.rfind(b"\nE ") + 1
            if len(pending) - cut > 400 * MAX_PARTICLES:
                raise InputError(
                    f"an event is longer than the limit of {MAX_PARTICLES:,} particles."
                )
            if cut:
                parser = parser or _Parser(version_of(pending[: 2**16]))
                batch = parser.parse(pending[:cut])
                pending = pending[cut:]
                if batch.headers:
                    yield batch


class _Parser:
    def __init__(self, version: int):
        self.version = version
        self.lines = 0
        self.weight_names: tuple[str, ...] = ()
        self.names_line = b""
        self.listing = False

    def parse(self, text: bytes) -> Batch:
        if not text.endswith(b"\n"):
            if not text.rstrip(b" \t\r").endswith((b"\n", b"END_EVENT_LISTING")):
                last = self.lines + text.count(b"\n") + 1
                raise InputError(f"line {last}: the file is truncated within an event. {_REMEDY}")
            text += b"\n"
        buffer = np.frombuffer(text, np.uint8)
        most = np.count_nonzero(buffer == ord("\n")) + 1
        particles, others = np.empty((most, 7)), np.empty((most, 6), np.int64)
        code, lines, n_particles, n_others = hepmc_lines.scan(
            buffer, self.version, particles, others
        )
        if code != hepmc_lines.OK:
            raise self._bad_line(lines, text.split(b"\n", lines + 1)[lines], _PROBLEMS[code])

        headers: list[Header] = []
        for start, end, line, *counts in others[:n_others].tolist():
            try:
                self._header_line(text[start:end].rstrip(), line, counts, headers)
            except (ValueError, IndexError):
                raise self._bad_line(
                    line, text[start:end], "it is not a valid HepMC line"
                ) from None
        counts = np.array([*(header.counts for header in headers), others[n_others, 3:]])
        for header, (found, vertices, announced) in zip(
            headers, np.diff(counts, axis=0).tolist(), strict=True
        ):
            expected = header.declared if self.version == 3 else announced
            if found != expected or (self.version == 2 and vertices != header.declared):
                what = f"{found} of its {expected} particles"
                what = (
                    what if found != expected else f"{vertices} of its {header.declared} vertices"
                )
                raise InputError(
                    f"line {header.line}: the event is truncated or damaged: "
                    f"it has {what}. {_REMEDY}"
                )
        self.lines += lines
        return Batch(headers, counts[:, 0], particles[:n_particles])

    def _bad_line(self, line: int, text: bytes, problem: str) -> InputError:
        shown = text[:100].decode("ascii", "replace").strip()
        return InputError(f"line {self.lines + line + 1}: {problem}: {shown!r}. {_REMEDY}")

    def _header_line(
        self, text: bytes, line: int, counts: list[int], headers: list[Header]
    ) -> None:
        if text.startswith(b"HepMC::"):
            # Files are often joined with `cat`; each part then names its own weights.
            self.listing = False
            return
        kind, fields = text[:2], text.split()
        if kind == b"E ":
            weights: list[float] = []
            if self.version == 2:
                at = 12 + int(fields[11])
                weights = [float(value) for value in fields[at + 1 :]]
                if len(weights) != int(fields[at]):
                    raise ValueError
            declared = int(fields[8 if self.version == 2 else 3])
            headers.append(
                Header(self.lines + line + 1, counts, declared, weights, self.weight_names)
            )
            self.listing = True
        elif kind == b"N " and self.version == 2:
            if text != self.names_line:
                self.weight_names = tuple(re.findall(r'"([^"]*)"', text.decode()))
                self.names_line = text
            headers[-1].weight_names = self.weight_names
        elif kind in (b"W ", b"W") and self.version == 3:
            if self.listing:
                headers[-1].weights = [float(value) for value in fields[1:]]
            else:
                names = text[2:].decode()
                self.weight_names = tuple(names.split("\\|") if "\\|" in names else names.split())
        elif kind == b"U ":
            if fields[1].upper() not in (b"GEV", b"MEV"):
                raise ValueError
            headers[-1].to_gev = 1e-3 if fields[1].upper() == b"MEV" else 1.0
        elif kind == b"H ":
            headers[-1].impact_parameter = float(fields[10])
        elif text.startswith(b"A 0 GenHeavyIon "):
            # A version tag such as v0 comes first in newer files.
            values = fields[4:] if fields[3].startswith(b"v") else fields[3:]
            deprecated = fields[3] != b"v1"
            headers[-1].impact_parameter = float(values[9 if deprecated else 7])
        elif kind not in (b"A ", b"T ", b"C ", b"F "):
            raise ValueError
