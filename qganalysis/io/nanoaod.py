"""Which branches of a CMS NanoAOD file hold the constituents (PFNano's `PFCands`)."""

from collections.abc import Iterable

from qganalysis.errors import InputError
from qganalysis.io.settings import Collection, InputSettings
from qganalysis.io.source import Layout
from qganalysis.jets.settings import Level


def nanoaod_layout(
    names: Iterable[str], settings: InputSettings, level: Level | None
) -> Layout | None:
    """The layout of a NanoAOD tree, or None if these are not NanoAOD's branch names."""
    names = set(names)
    if not {"luminosityBlock", "Jet_pt", "Jet_rawFactor"} <= names and "PFCands_pt" not in names:
        return None

    def first(*choices: str) -> str | None:
        return next((name for name in choices if name in names), None)

    particles, kind, met = settings.particles, None, first("MET_pt", "PFMET_pt")
    if not particles:
        flow = first("PFCands_pt", "PFCand_pt")
        level = level or ("detector" if flow or "GenCands_pt" not in names else "particle")
        found = flow if level == "detector" else first("GenCands_pt")
        if found is None:
            collections = sorted(n.removesuffix("_pt") for n in names if n.endswith("_pt"))
            raise InputError(
                f"this NanoAOD has no {'PFCands' if level == 'detector' else 'GenCands'}, so there "
                f"are no constituents to cluster. It has: {', '.join(collections)}. "
                "Produce PFNano (or BTV NanoAOD with all PF candidates) from the MiniAOD."
            )
        prefix = found.removesuffix("pt")
        fields = {name: prefix + name for name in ("pt", "eta", "phi", "charge")}
        fields["pid"] = prefix + "pdgId"
        if level == "particle":
            fields["mass"], kind, met = prefix + "mass", "particles", first("GenMET_pt")
        elif settings.puppi and prefix + "puppiWeight" in names:
            fields["weight"], kind = prefix + "puppiWeight", "PUPPI particle flow"
            met = first("PuppiMET_pt") or met
        else:
            kind = "particle flow"
        particles = (Collection.parse(fields),)

    truth = {name: f"GenPart_{name}" for name in ("pt", "eta", "phi", "status")}
    has_truth = names.issuperset([*truth.values(), "GenPart_pdgId"])
    completed = settings.completed(
        particles=particles,
        truth=Collection.parse(truth | {"pid": "GenPart_pdgId"}) if has_truth else None,
        weight=first("genWeight"),
        met=met,
    )
    return Layout("NanoAOD", completed, level, kind)
