"""Users' names and axis titles as text that matplotlib shows as meant."""

import re

from matplotlib.mathtext import MathTextParser


def plain(text: str) -> str:
    """A user's name as it was typed: not mathtext, and not hidden from a legend by a leading _."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def axis_labels(label: str, default_y: str = "Density per jet") -> tuple[str, str]:
    """The two halves of "x|y", as mathtext where they are valid mathtext."""
    inside, cut = False, len(label)
    for at, character in enumerate(label):
        inside ^= character == "$"
        if character == "|" and not inside and label.count("|") == 1:
            cut = at
    return _typeset(label[:cut]), _typeset(label[cut + 1 :] or default_y)


def _typeset(text: str) -> str:
    written = text
    if "$" not in text and re.search(r"[_^]\{|#[A-Za-z]", text):
        # ROOT's TLatex is LaTeX with # for a backslash, upright, and with spaces that count.
        formula = re.sub(r"#(it|bf)\b", r"#math\1", text).replace("#", "\\").replace(" ", r"\ ")
        written = rf"$\mathrm{{{formula}}}$"
    try:
        MathTextParser("path").parse(written or " ")
    except ValueError:
        return plain(text)
    return written
