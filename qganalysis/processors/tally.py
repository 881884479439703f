"""The counts that chunks add up to, and the summary made from them."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from qganalysis.jets.build import SelectedJets
from qganalysis.jets.events import Events
from qganalysis.jets.particles import Array
from qganalysis.jets.truth import LABELS

Tally = dict[str, Any]


def _exact_sum(values: Array) -> Fraction:
    """To twice double precision, so that the normalisation does not depend on the chunking."""
    terms = values.tolist()
    total = math.fsum(terms)
    return Fraction(total) + Fraction(math.fsum([*terms, -total]))


def tally_of(events: Events, jets: SelectedJets) -> Tally:
    weight, label = jets.columns["weight"], jets.columns["label"]
    missing = {
        name: int(np.isnan(values if values.ndim == 1 else values[:, 0]).sum())
        for name, values in jets.columns.items()
    }
    return {
        "events": len(events),
        "particles": len(events.particles.pt),
        "sum_weights": _exact_sum(events.weight),
        "sum_weights2": float(events.weight @ events.weight),
        "negative_weights": int((events.weight < 0).sum()),
        "cut_flow": jets.cut_flow,
        "labels": {
            name: np.array([(label == code).sum(), weight[label == code].sum()])
            for name, code in LABELS.items()
        },
        "missing": {name: count for name, count in missing.items() if count},
        "generators": {events.generator: len(events)},
        "truth_rules": {events.truth_rule: len(events)},
        "dropped_particles": dict(events.dropped),
    }


def tally_from_json(stored: Mapping[str, Any]) -> Tally:
    arrays = {
        key: {name: np.array(row, float) for name, row in stored[key].items()}
        for key in ("cut_flow", "labels")
    }
    return {**stored, **arrays, "sum_weights": Fraction(stored["sum_weights"])}


def scaled(tally: Tally, factor: float) -> Tally:
    """The tally that weights multiplied by `factor` would have given."""
    return tally | {
        "sum_weights": tally["sum_weights"] * Fraction(factor),
        "sum_weights2": tally["sum_weights2"] * factor**2,
        "cut_flow": {step: row * [1, 1, factor] for step, row in tally["cut_flow"].items()},
        "labels": {name: row * [1, factor] for name, row in tally["labels"].items()},
    }


def summarise(tally: Tally) -> dict[str, Any]:
    """The tally as `summary.json` gives it."""
    (quarks, quark), (gluons, gluon), (others, other) = (tally["labels"][name] for name in LABELS)
    total = float(tally["sum_weights"])
    cut_flow = [{"step": "all events", "events": tally["events"], "jets": None, "jet_weight": None}]
    cut_flow += [
        {"step": step, "events": int(events), "jets": int(jets), "jet_weight": float(weight)}
        for step, (events, jets, weight) in tally["cut_flow"].items()
    ]
    return {
        "events": tally["events"],
        "jets": cut_flow[-1]["jets"],
        "sum_weights": total,
        "sum_weights2": tally["sum_weights2"],
        "negative_weights": tally["negative_weights"],
        "cut_flow": cut_flow,
        "labels": {
            "quark": int(quarks),
            "gluon": int(gluons),
            "unmatched": int(others),
            "quark_fraction": quark / (quark + gluon) if quark + gluon else None,
            "unmatched_share": other / (quark + gluon + other) if quark + gluon + other else None,
        },
        **{
            key: tally[key] for key in ("missing", "generators", "truth_rules", "dropped_particles")
        },
    }


def remarks(
    summary: Mapping[str, Any], level: str | None, datasets: Mapping[str, Any]
) -> list[str]:
    """What a user should know about the events that were read."""
    notes, rules, labels = [], summary["truth_rules"], summary["labels"]
    if not any(dataset.get("label") for dataset in datasets.values()):
        if len(rules) > 1:
            notes.append(
                f"the files have different truth rules ({', '.join(rules)}), "
                "so their labels differ in kind"
            )
        elif "none" not in rules and labels["unmatched"] == summary["jets"] >= 20:
            notes.append(
                "no jet matches a parton; if another branch holds them, name it in `input.truth`"
            )
        elif "given" in rules and labels["quark"] and not labels["gluon"]:
            notes.append("no jet is labelled a gluon; check `input.label_codes`")
    if level == "detector" and "jewel" in summary["generators"]:
        notes.append("JEWEL's scattering centres, if any, are subtracted only at particle level")
    return notes
