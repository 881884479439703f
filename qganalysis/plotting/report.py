"""One self-contained HTML page from the folders that the stages wrote."""

import base64
import json
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2

from qganalysis.topics.kappas import Interval

#: The order in which figures are shown, by the start of their names, and their captions.
_CAPTIONS = {
    "observables": "The six classic observables, each normalised to all the sample's jets.",
    "roc": "ROC curves on held-out events. Bands are one standard error.",
    "measured_roc": "The ROC curve found without labels.",
    "scale_factors": "Efficiency in data over that in simulation.",
    "significance": "Significance improvement on held-out events.",
    "scores": "The score of held-out jets.",
    "efficiency": "Efficiency against pT, for the cut that keeps half of the signal.",
    "importance": "The inputs that matter most.",
    "sculpting": "What a tight cut does to the observables of each true class.",
    "fractions_binned": "The fractions in bins.",
    "fractions": "The fitted fractions.",
    "topics": "The two topics of the fitted observable.",
    "inputs": "The two samples, the best fit and its pulls.",
    "chains": "The sampler's independent ensembles.",
    "ratios": "The ratio of the samples. Each κ is its lowest value.",
    "demixed": "Demixed with the fitted κ.",
    "modification": "The ratio between the two systems, per topic.",
}
_WIDE = ("observables", "sculpting", "ratios", "scale_factors")


def _figures(folder: Path) -> list[dict[str, Any]]:
    found: dict[Path, dict[str, Any]] = {}
    for start, caption in _CAPTIONS.items():
        for path in sorted(folder.glob(f"plots/{start}*.png")):
            rest = path.stem.removeprefix(start).strip("_")
            if start == "ratios" and rest:
                continue
            data = base64.b64encode(path.read_bytes()).decode()
            found.setdefault(
                path,
                {
                    "data": data,
                    "caption": f"{rest}: {caption}" if rest else caption,
                    "wide": start in _WIDE,
                },
            )
    return list(found.values())


def _sections(folders: Mapping[str, Path], record: str) -> dict[str, dict[str, Any]]:
    return {
        name: json.loads((folder / record).read_bytes()) | {"figures": _figures(folder)}
        for name, folder in folders.items()
    }


def _interval(stored: Mapping[str, Any] | None) -> str:
    if stored is None or stored["value"] is None:
        return "–"
    found = Interval(stored["value"], stored["error"], stored["interval_68"], stored["interval_95"])
    return f"{found}" + "\nupper bound only" * bool(stored.get("upper_bound_only"))


def _number(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)


def render_report(
    title: str,
    description: str,
    card: str,
    overview: Path,
    folders: Mapping[str, Mapping[str, Path]],
    problems: Sequence[str],
) -> str:
    """`folders` holds, for each section of the card, its folders by name."""
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"interval": _interval, "number": _number}
    figures = _figures(overview)
    return environment.get_template("report.html").render(
        title=title,
        description=description,
        card=card,
        problems=problems,
        version=metadata.version("qganalysis"),
        overview=figures,
        samples=_sections(folders["samples"], "summary.json"),
        taggers=_sections(folders["taggers"], "metrics.json"),
        topics=_sections(folders["topics"], "topics.json"),
        calibrations=_sections(folders["calibrations"], "calibration.json"),
        modifications=_sections(folders["modifications"], "modification.json"),
    )
