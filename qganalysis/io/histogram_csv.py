"""Histograms in CSV files, in three layouts.

- Rows: a name, then the counts at 0, 1, 2, …; the row ``NAME_error`` holds their errors.
- Long: rows of name, bin centre, half width, value, error.
- Columns: a header with `low` and `high`, then a column per histogram and ``NAME_error``.
"""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import hist
import numpy as np

from qganalysis.errors import InputError
from qganalysis.io.places import Place
from qganalysis.jets.particles import Array

MAX_BYTES = 50 * 2**20
_ERROR_WORD = r"(?:stat[_ ]?)?(?:err(?:or)?s?|unc(?:ertainty)?|sigma)|stat"
_ERROR = re.compile(rf"(?:{_ERROR_WORD})|(?:{_ERROR_WORD})[_ ](.+)|(.+?)[_ ](?:{_ERROR_WORD})")
_NUMBER = re.compile(r"[-+−]?(?:(?:\d[\d.,' ]*|[.,]\d+)(?:[eE][-+]?\d+)?|nan|inf)", re.IGNORECASE)
_LOW, _HIGH = (
    {f"{stem}{e}" for stem in ("", "x", "x_", "bin_") for e in ends}
    for ends in (("low", "lo", "min"), ("high", "hi", "max"))
)
#: Not the error values of spreadsheets, such as #DIV/0! and #N/A.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
_LAYOUTS = (
    "Use a header 'low,high,NAME,NAME_error'; rows of 'NAME,centre,half width,value,error'; "
    "or a row of counts per histogram, after its name."
)

#: A histogram is built only when asked for, so a bad cell in one does not spoil the others.
Lazy = dict[str, Callable[[], hist.Hist[Any]]]


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_csv_histograms(path: Place) -> Lazy:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"larger than the limit of {MAX_BYTES // 2**20} MB for a CSV file.")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("not ROOT, JSON or UTF-8 text. Save it as 'CSV UTF-8'.") from None
    rows, separator = _rows(text)
    numbers = _Numbers(rows, separator)
    for at, row in enumerate(rows):
        keys = {_key(cell) for cell in row.cells}
        if keys & _LOW and keys & _HIGH:
            return _columns(row, rows[at + 1 :], numbers)
    data = [
        row for row in rows if not _is_number(row.cells[0]) and any(map(_is_number, row.cells[1:]))
    ]
    if not data:
        raise InputError(f"no histograms found. {_LAYOUTS}")
    lines = {row.line for row in data}
    for row in rows:
        if row.line > data[0].line and row.line not in lines and _looks_like_data(row):
            raise InputError(f"line {row.line}: expected a name and then numbers. {_LAYOUTS}")
    # A title such as "Run, 2024" also is a name and a number, but no histogram is that short.
    while len(data) > 1 and len(data[0].cells) < 4:
        data.pop(0)
    names = [row.cells[0] for row in data]
    if len(set(names)) < len(names) and max(len(row.cells) for row in data) <= 5:
        return _long(data, numbers)
    return _named_rows(data, numbers)


def _looks_like_data(row: Row) -> bool:
    return len(row.cells) > 1 or _is_number(row.cells[0])


def _key(cell: str) -> str:
    return cell.lower().replace(" ", "_")


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _rows(text: str) -> tuple[list[Row], str]:
    """The rows that are not empty, split by the separator that gives the most numbers."""

    def split(separator: str, source: str) -> list[Row]:
        reader = csv.reader(
            io.StringIO(source, newline=None), delimiter=separator, skipinitialspace=True
        )
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        for row in rows:
            # NumPy writes its header as a comment.
            if row.cells and _key(row.cells[0].lstrip("# ")) in _LOW:
                row.cells[0] = row.cells[0].lstrip("# ")
        rows = [row for row in rows if any(row.cells) and not _COMMENT.match(row.cells[0])]
        for row in rows:
            while not row.cells[-1]:
                row.cells.pop()
        margin = min((next(i for i, c in enumerate(row.cells) if c) for row in rows), default=0)
        return [Row(row.line, row.cells[margin:]) for row in rows]

    def quality(separator: str) -> tuple[float, int]:
        rows = [row.cells[1:] for row in split(separator, text[: 2**16]) if len(row.cells) > 2]
        cells = [cell for row in rows for cell in row]
        found = sum(map(_is_number, cells))
        return round(found / max(len(cells), 1) * (found > 2), 1) * len(rows), found

    separator = max(";\t,| ", key=quality)
    return split(separator, text), separator


class _Numbers:
    """Reads cells by the file's one convention, and refuses a number that could be read two
    ways.
    """

    def __init__(self, rows: list[Row], separator: str):
        cells = [cell for row in rows for cell in row.cells if _is_number(cell)]
        grouped = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
        clear = [cell for cell in cells if not grouped.fullmatch(cell)]
        marks = {
            cell[max(cell.rfind("."), cell.rfind(","))]
            for cell in clear
            if _has_one_decimal_mark(cell)
        }
        if not marks and separator == "," and not any("," in cell for cell in cells):
            marks = {"."}
        self.decimal = marks.pop() if len(marks) == 1 else None

    def __call__(self, row: Row, column: int) -> float:
        cell = row.cells[column] if column < len(row.cells) else ""
        where = f"line {row.line}, column {column + 1}"
        if not _is_number(cell):
            raise InputError(
                f"{where}: expected a number, found {cell!r}."
                if cell
                else f"{where}: the cell is empty; write 0 for an empty bin."
            )
        if cell.lower().lstrip("+-−") in ("nan", "inf"):
            raise InputError(f"{where}: the value is NaN or infinite.")
        text = cell.replace("−", "-")
        if re.search("[.,]", text) and self.decimal is None:
            raise InputError(
                f"{where}: cannot tell the decimal mark from the thousands separator in {cell!r}. "
                "Write numbers with a decimal point and no grouping."
            )
        whole, _, rest = text.partition(self.decimal or ".")
        if re.search("[.,' ]", rest) or (
            re.search("[.,' ]", whole)
            and not re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,' ]\d{3})+", whole)
        ):
            raise InputError(f"{where}: cannot read the number {cell!r}.")
        return float(re.sub("[.,' ]", "", whole) + ("." + rest if rest else ""))


def _has_one_decimal_mark(cell: str) -> bool:
    last = max(cell.rfind("."), cell.rfind(","))
    return last >= 0 and cell.count(cell[last]) == 1


def _paired(names: list[str], where: str) -> dict[str, tuple[int, int | None]]:
    """For each histogram's name, its place and that of its errors."""
    places = {name.lower(): at for at, name in enumerate(names)}
    repeated = (
        n
        for at, n in enumerate(names)
        if places[n.lower()] != at and not re.fullmatch(_ERROR_WORD, n.lower())
    )
    if twice := next(repeated, None):
        raise InputError(f"two {where}s are named {twice!r}. Keep one, or rename the other.")
    # One that is just called "error" belongs to the one before it.
    errors = {
        match[1] or match[2] or names[at - 1].lower(): at
        for at, name in enumerate(names)
        if (match := _ERROR.fullmatch(name.lower()))
    }
    for name, at in errors.items():
        if name not in places:
            raise InputError(f"the {where} {names[at]!r} holds errors, but none is named {name!r}.")
    return {
        n: (at, errors.get(n.lower())) for at, n in enumerate(names) if at not in errors.values()
    }


def _columns(header: Row, rows: list[Row], number: _Numbers) -> Lazy:
    keys = [_key(cell) for cell in header.cells]
    low, high = (next(i for i, key in enumerate(keys) if key in names) for names in (_LOW, _HIGH))
    rows = [row for row in rows if row.cells != header.cells and _looks_like_data(row)]
    for row in rows:
        if len(row.cells) > len(keys):
            raise InputError(
                f"line {row.line} has {len(row.cells)} cells, but the header has {len(keys)}."
            )

    def build(values: int, errors: int | None) -> hist.Hist[Any]:
        def column(at: int) -> Array:
            return np.array([number(row, at) for row in rows])

        return _histogram(
            rows,
            column(low),
            column(high),
            column(values),
            None if errors is None else column(errors),
        )

    named = _paired([cell or f"column {at + 1}" for at, cell in enumerate(header.cells)], "column")
    return {
        name: partial(build, *places)
        for name, places in named.items()
        if places[0] not in (low, high)
    }


def _long(data: list[Row], number: _Numbers) -> Lazy:
    groups: dict[str, list[Row]] = defaultdict(list)
    spelling: dict[str, str] = {}
    for row in data:
        groups[spelling.setdefault(row.cells[0].lower(), row.cells[0])].append(row)

    def build(rows: list[Row]) -> hist.Hist[Any]:
        centre, half, values, errors = np.array(
            [[number(r, at) for at in range(1, 5)] for r in rows]
        ).T
        return _histogram(rows, centre - half, centre + half, values, errors)

    return {name: partial(build, rows) for name, rows in groups.items()}


def _named_rows(data: list[Row], number: _Numbers) -> Lazy:
    first = data[0].cells[1:]
    if (
        len(data) > 1
        and len(first) > 3
        and all(cell.isdigit() for cell in first)
        and first[0] != "0"
        and (np.diff(list(map(int, first))) == 1).all()
    ):
        raise InputError(
            f"line {data[0].line} looks like bin positions, "
            f"but rows of counts start at 0. {_LAYOUTS}"
        )

    def build(values: int, errors: int | None) -> hist.Hist[Any]:
        row = data[values]
        size = max(len(data[at].cells) for at in (values, errors) if at is not None)
        x = np.arange(size - 1.0)
        counts = np.array([number(row, at) for at in range(1, size)])
        spread = (
            None
            if errors is None
            else np.array([number(data[errors], at) for at in range(1, size)])
        )
        return _histogram([row] * len(x), x - 0.5, x + 0.5, counts, spread)

    named = _paired([row.cells[0] for row in data], "row")
    return {name: partial(build, *places) for name, places in named.items()}


def _histogram(
    rows: list[Row], low: Array, high: Array, values: Array, errors: Array | None
) -> hist.Hist[Any]:
    if not rows:
        raise InputError("the header is followed by no bins.")
    order = np.argsort(low, kind="stable")
    low, high = low[order], high[order]
    joined = np.append(True, np.abs(low[1:] - high[:-1]) <= 1e-3 * (high - low)[1:])
    if not (fine := joined & (high > low) & np.isfinite(high - low)).all():
        at = int(np.argmin(fine))
        raise InputError(
            f"line {rows[order[at]].line}: "
            f"the bin from {low[at]:g} to {high[at]:g} does not continue "
            "the one before. Bins must be finite and contiguous, with none repeated or left out."
        )
    if errors is not None and (errors < 0).any():
        raise InputError(f"line {rows[int(np.argmin(errors))].line}: an error is negative.")
    if errors is None and (values != np.round(values))[np.isfinite(values)].any():
        raise InputError(
            "the values are not whole counts and have no errors. Add NAME_error, since a weighted "
            "or normalised histogram does not say how many jets it holds."
        )
    histogram = hist.Hist(
        hist.axis.Variable(np.append(low, high[-1])), storage=hist.storage.Weight()
    )
    histogram.view().value = values[order]
    histogram.view().variance = np.abs(values[order]) if errors is None else errors[order] ** 2
    return histogram
