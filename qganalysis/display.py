"""How results show themselves: in a terminal, a notebook or a Markdown file."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from tabulate import tabulate

Result = TypeVar("Result", bound=type)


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
        return f"<p><strong>{html.escape(self.title)}</strong></p>{self._as('html')}"


def shown(result: Result) -> Result:
    """Let a notebook show a class as its `str`, over the tables of any `_details()`."""

    def as_html(self: Any) -> str:
        tables = "".join(table.html() for table in getattr(self, "_details", list)())
        # The classes keep MathJax from typesetting a name with dollar signs in it.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<pre>{html.escape(str(self))}</pre>{tables}</div>"
        )

    for name, method in (("__repr__", lambda self: str(self)), ("_repr_html_", as_html)):
        setattr(result, name, method)
    return result
