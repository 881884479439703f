"""Which branches of a Delphes tree hold the constituents, for any card and version."""

from collections import defaultdict
from collections.abc import Iterable

from qganalysis.errors import InputError
from qganalysis.io.settings import Collection, InputSettings
from qganalysis.io.source import Layout
from qganalysis.jets.settings import Level

Leaves = dict[str, set[str]]
_MAP_THEM = "Name the collections to cluster with `input.particles` in a card."


def delphes_layout(
    names: Iterable[str], settings: InputSettings, level: Level | None
) -> Layout | None:
    """The layout of a Delphes tree, or None if these are not Delphes's branch names."""
    leaves: Leaves = defaultdict(set)
    for name in names:
        collection, _, leaf = name.partition(".")
        if leaf:
            leaves[collection].add(leaf)
    # uproot writes the lengths of a list A.b as a branch nA.b.
    leaves = {
        name: found
        for name, found in leaves.items()
        if not (name[:1] == "n" and name[1:] in leaves)
    }
    if not any({"Eta", "Phi"} <= found or "Status" in found for found in leaves.values()):
        return None
    listing = f"The file has: {', '.join(leaves)}."
    records = [name for name, found in leaves.items() if {"Status", "PID"} <= found]
    # A card may write the partons apart from the stable particles.
    partons = [name for name in records if "parton" in name.lower()]
    others = [name for name in records if name not in partons] or records
    record = others[0] if len(others) == 1 else "Particle" if "Particle" in others else None
    if others and record is None and not settings.truth:
        raise InputError(
            f"several generator records: {', '.join(others)}. "
            "Name the one with the partons in `input.truth`."
        )
    truth = partons[0] if partons else record

    particles, kind = settings.particles, None
    if not particles and level != "particle":
        particles, kind = _detector_objects(leaves, settings.puppi, listing)
        if particles:
            level = "detector"
        elif level == "detector":
            raise InputError(
                f"no detector-level constituents (EFlowTrack, EFlowPhoton and EFlowNeutralHadron, "
                f"ParticleFlowCandidate, or Tower). {listing}"
                + (" Use the particle level." if record else "")
            )
    if not particles:
        if record is None:
            raise InputError(
                "no constituents to cluster: neither particle-flow objects nor generator "
                f"particles. {listing} Add the EFlow or Particle branches to the TreeWriter "
                "of the Delphes card, and run Delphes again."
            )
        charge = ["charge"] * ("Charge" in leaves[record])
        particles = (_collection(record, "mass", "pid", "status", *charge),)
        level, kind = "particle", "particles"

    met = "GenMissingET" if level == "particle" else "MissingET"
    if level == "detector" and settings.puppi and "MET" in leaves.get("PuppiMissingET", ()):
        met = "PuppiMissingET"
    found = settings.completed(
        particles=particles,
        truth=_collection(truth, "pid", "status") if truth else None,
        weight="Event.Weight" if "Weight" in leaves.get("Event", ()) else None,
        met=f"{met}.MET" if "MET" in leaves.get(met, ()) else None,
    )
    return Layout("Delphes", found, level, kind)


def _collection(name: str, *more: str, pt: str = "PT", **constants: int) -> Collection:
    leaves = {"pt": pt, "eta": "Eta", "phi": "Phi"}
    leaves |= {field: "PID" if field == "pid" else field.capitalize() for field in more}
    return Collection.parse({field: f"{name}.{leaf}" for field, leaf in leaves.items()} | constants)


def _only(names: list[str], usual: str, what: str) -> str | None:
    if usual in names:
        return usual
    if len(names) > 1:
        raise InputError(f"several {what}: {', '.join(names)}. {_MAP_THEM}")
    return names[0] if names else None


def _detector_objects(
    leaves: Leaves, puppi: bool, listing: str
) -> tuple[tuple[Collection, ...], str | None]:
    """Collections are told apart by their leaves, so that renamed ones are found too."""
    towers = [name for name, found in leaves.items() if "ET" in found]
    charged = [
        name
        for name, found in leaves.items()
        if {"Charge", "PID"} <= found and "Status" not in found
    ]
    candidates = [n for n in charged if "Eem" in leaves[n] or "candidate" in n.lower()]
    weighted = [name for name in candidates if "puppi" in name.lower()]
    if puppi and (name := _only(weighted, "ParticlePuppi", "PUPPI collections")):
        return (_collection(name, "charge", "pid"),), "PUPPI particle flow"

    tracks = [name for name in charged if name not in candidates]
    flow_tracks = [n for n in tracks if "flow" in n.lower() or "pf" in n.lower()]
    photons = [name for name in towers if "photon" in name.lower()]
    hadrons = [n for n in towers if "hadron" in n.lower() or "neutral" in n.lower()]
    flow_towers = [name for name in towers if "flow" in name.lower()]
    if photons and hadrons and tracks:
        flow_tracks = flow_tracks or [name for name in tracks if name != "Track"]
    track = _only(flow_tracks, "EFlowTrack", "particle-flow track collections")
    photon = _only(photons, "EFlowPhoton", "particle-flow photon collections")
    hadron = _only(hadrons, "EFlowNeutralHadron", "neutral hadron collections")
    if track and photon and hadron:
        return (
            _collection(track, "charge", "pid"),
            _collection(photon, pt="ET", charge=0, pid=22),
            _collection(hadron, pt="ET", charge=0, pid=0),
        ), "particle flow"
    unweighted = [name for name in candidates if name not in weighted]
    if name := _only(unweighted, "ParticleFlowCandidate", "particle-flow collections"):
        return (_collection(name, "charge", "pid"),), "particle flow"
    if track and flow_towers == ["EFlowTower"]:
        # Early versions write one collection for all neutrals, and may keep muons apart.
        muons = [_collection("EFlowMuon", "charge")] * ("EFlowMuon" in leaves)
        neutrals = _collection("EFlowTower", pt="ET", charge=0)
        return (_collection(track, "charge"), neutrals, *muons), "particle flow"
    if track or photon or hadron:
        parts = {"EFlowTrack": track, "EFlowPhoton": photon, "EFlowNeutralHadron": hadron}
        absent = " and ".join(usual for usual, found in parts.items() if not found)
        raise InputError(
            f"no branch {absent}, so jets would lack part of their momentum. {listing} "
            "Write all three particle-flow branches, or use the particle level."
        )
    # Towers hold the tracks' energy already; adding the tracks would count it twice.
    if name := _only(towers, "Tower", "tower collections"):
        return (_collection(name, pt="ET"),), "towers"
    return (), None
