"""Small tables of results, for a terminal, a notebook or a Markdown file."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

from tabulate import tabulate


def with_error(value: float, error: float, digits: int = 3) -> str:
    return f"{value:.{digits}f} ± {error:.{digits}f}"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def _as(self, form: str) -> str:
        return str(tabulate(self.rows, self.header, form, disable_numparse=True))

    def __str__(self) -> str:
        return self._as("plain")

    def markdown(self) -> str:
        return f"## {self.title}\n\n{self._as('github')}\n"

    def html(self) -> str:
        return f"<p><b>{html.escape(self.title)}</b></p>{self._as('html')}"
