"""The layout of any columnar input: a known one, the user's own, or a proposal for `inspect`."""

import re
from collections.abc import Collection as Names
from typing import Any

from qganalysis.errors import BadFileError
from qganalysis.io.delphes import delphes_layout
from qganalysis.io.nanoaod import nanoaod_layout
from qganalysis.io.settings import InputSettings
from qganalysis.io.source import Layout
from qganalysis.jets.settings import Level

_SPELLINGS = {
    **{name: name for name in ("pt", "eta", "phi", "px", "py", "pz", "status")},
    "mass": "mass|m",
    "energy": "energy|e",
    "charge": "charge|q|chg",
    "pid": "pid|pdg_?id|pdg|id",
}


class UnmappedError(BadFileError):
    """The branches follow no known convention, and the settings do not name them."""

    def __init__(self, message: str, proposal: dict[str, Any] | None = None):
        super().__init__(message)
        self.proposal = proposal


def layout_of(
    names: Names[str], lists: Names[str], settings: InputSettings, level: Level | None
) -> Layout:
    """The layout of the branches `names`, of which `lists` hold a list in each row."""
    for recognise in (delphes_layout, nanoaod_layout):
        if (layout := recognise(names, settings, level)) is not None:
            return layout
    if settings.particles:
        return Layout("ntuple", settings, level, None)
    raise UnmappedError(
        "these are not the branches of Delphes or NanoAOD. Name the particles' branches with "
        "`input.particles` in a card; `qganalysis inspect` proposes one. "
        f"The branches are: {', '.join(list(names)[:80]) or 'none'}.",
        propose_mapping(names, lists),
    )


def propose_mapping(names: Names[str], lists: Names[str]) -> dict[str, Any] | None:
    """A guess at `InputSettings` from the branch names alone, for the user to check."""

    def find(pattern: str, among: Names[str]) -> str | None:
        return next((name for name in among if re.fullmatch(pattern, name, re.IGNORECASE)), None)

    groups = {}
    for name in lists:
        if stem := re.fullmatch(r"(.*)(?:pt|px)", name, re.IGNORECASE):
            found = {f: find(rf"{re.escape(stem[1])}(?:{s})", lists) for f, s in _SPELLINGS.items()}
            for basis, other in (("pt eta phi", "px py pz"), ("px py pz", "pt eta phi")):
                if all(found[field] for field in basis.split()):
                    unused = other.split() + ["status"] * (not found["pid"])
                    groups[stem[1]] = {f: b for f, b in found.items() if b and f not in unused}
                    break
    partons = find(".*parton.*", groups)
    others = sorted((stem for stem in groups if stem != partons), key=lambda s: "jet" in s.lower())
    best = find(".*(const|part|cand|pf|trk|track).*", others)
    if not others:
        return None
    chosen = others[0] if best is None else best
    scalars = [name for name in names if name not in lists]
    proposal: dict[str, Any] = {"particles": groups[chosen]}
    if partons and "pid" in groups[partons]:
        proposal["truth"] = groups[partons]
    if weight := find(r"((mc|gen|event|evt)_?)*weight|w", scalars) or find(".*weight.*", scalars):
        proposal["weight"] = weight
    label = find(r"(jet_?)?(label|flavou?r|parton_?(id|flavou?r))|y|is_?quark", scalars)
    if label:
        proposal["rows"] = "jets"
        proposal["label"] = label
        proposal |= {"event": event} if (event := find(r"event(_?n\w+|_?id)?", scalars)) else {}
    return proposal
