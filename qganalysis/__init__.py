"""Quark and gluon jets: from events to jet tables, taggers and topic fits."""

from importlib import import_module
from typing import Any

#: Each public name's module. They are imported on first use, since torch and coffea are slow to.
_HOMES = {
    "InputError": "errors",
    "UntrustworthyError": "errors",
    "process": "processors.process",
    "generate": "workflow.generate",
    "JetTable": "io.table",
    "JetProcessor": "processors.jet_processor",
    "build_jets": "processors.jet_processor",
    "per_jet_mean": "processors.histograms",
    "Observable": "jets.observables",
    "observable": "jets.observables",
    "read_histogram": "io.histogram_files",
    "inspect": "workflow.inspection",
    "train": "workflow.train",
    "score": "workflow.score",
    "transfer_matrix": "workflow.matrix",
    "load_tagger": "taggers.tagger",
    "evaluate": "taggers.metrics",
    "fit_topics": "workflow.topics",
    "read_topics": "workflow.topic_files",
    "demix": "workflow.substructure",
    "modification": "workflow.substructure",
    "calibrate": "workflow.calibration",
    "export_hepdata": "workflow.hepdata",
    "run": "workflow.run",
    "demo": "workflow.run",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
