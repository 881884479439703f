"""Training and testing a tagger on jets in memory."""

import time
import uuid
from dataclasses import dataclass
from typing import Any

import numpy as np

from qganalysis.display import Table, shown
from qganalysis.errors import InputError
from qganalysis.io.places import Location, place
from qganalysis.jets.identity import (
    among_training_events,
    describe_training_events,
    uniform_by_event,
)
from qganalysis.jets.particles import Array
from qganalysis.provenance import read_record
from qganalysis.taggers.data import Examples, JetData, leading_pairs
from qganalysis.taggers.metrics import Performance, evaluate
from qganalysis.taggers.model import Progress, model_class
from qganalysis.taggers.settings import TrainSettings
from qganalysis.taggers.tagger import PARTICLE_WITNESSES, Tagger
from qganalysis.taggers.weights import balanced, positive, with_equal_spectra

#: The fewest effective jets of each class, and the fewest jets in each part of the split.
MIN_JETS, MIN_IN_PART = 100, 5


@shown
@dataclass(frozen=True)
class Training:
    """A trained tagger, and its results on the held-out events."""

    tagger: Tagger
    performance: Performance
    #: The multiplicity alone, on the same jets.
    baseline: Performance
    test: Examples
    scores: Array
    report: dict[str, Any]

    @property
    def metrics(self) -> dict[str, Any]:
        """The numbers of `metrics.json`."""
        baseline = self.baseline.describe()
        kept = ("auc", "auc_error", "rejection_50", "rejection_30")
        return {
            **self.performance.describe(),
            "curve": {
                name: getattr(self.performance, name)
                for name in ("background", "background_error", "thresholds")
            },
            "n_pf_alone": {key: baseline[key] for key in kept},
            **self.report,
        }

    def _details(self) -> list[Table]:
        return self.performance._details()

    def __str__(self) -> str:
        result = self.performance
        by_labels = self.tagger.settings.classes == "labels"
        names = ("quark", "gluon") if by_labels else ("first-sample", "second-sample")
        signal, background = names if result.signal == "quark" else names[::-1]
        lines = [
            f"{self.tagger.settings.model}: AUC {result.auc:.4f} ± {result.auc_error:.4f} on "
            f"{result.jets:,} held-out jets (n_pf alone: {self.baseline.auc:.4f})",
            f"{background} rejection {result.rejection[49]:.1f} at 50% and "
            f"{result.rejection[29]:.1f} at 30% {signal} efficiency",
        ]
        return "\n".join(lines + [f"note: {note}" for note in self.report["notes"]])


def read_performance(folder: Location) -> Performance:
    """The ROC curve on held-out events, from a folder that `train` wrote."""
    stored = read_record(place(folder) / "metrics.json", "metrics", "train")
    if "curve" not in stored:
        raise InputError(f"{folder}: metrics.json has no ROC curve. Train again to get one.")
    curve = {name: np.array(values, float) for name, values in stored["curve"].items()}
    return Performance(
        stored["signal"], stored["auc"], stored["auc_error"], jets=stored["test_jets"], **curve
    )


def examples_of(data: JetData, classes: Array, settings: TrainSettings) -> Examples:
    """The jets of class 0 or 1, checked, and in an order that does not depend on the files'."""
    rows = np.lexsort((data["pt"], data["rank"], data["event"]))
    repeated = np.all([np.diff(data[name][rows]) == 0 for name in ("event", "rank", "pt")], axis=0)
    if repeated.any():
        raise InputError(
            f"{repeated.sum():,} jets are in more than one of the tables. Give each jet once."
        )
    if (classes < 0).all():
        raise InputError(
            "none of the jets has a truth label. Give each dataset a label in the card, or train "
            "without labels, one sample against the other, with --classes samples."
        )
    rows = rows[classes[rows] >= 0]
    for record in _learned_inputs(data, settings):
        rows = rows[~among_training_events(data["event"][rows], record)]
    if settings.two_jets:
        rows = rows[(data["rank"][rows] == 0) & (leading_pairs(data, rows)[1] >= 0)]
    examples = Examples(data, rows, classes[rows].astype(np.int64), data["weight"][rows])
    if not np.isfinite(examples.weights).all():
        raise InputError("some event weights are not finite numbers. Remove those events.")
    names = (
        ("gluon", "quark") if settings.classes == "labels" else ("second-sample", "first-sample")
    )
    what = "events with both leading jets" if settings.two_jets else "jets"
    for value, name in enumerate(names):
        weights = examples.weights[examples.classes == value]
        if not len(weights):
            raise InputError(
                f"there is only one class: no {name} {what}. Add a table that has some."
            )
        effective = max(weights.sum(), 0) ** 2 / max(weights @ weights, 1e-300)
        if effective < MIN_JETS:
            counted = (
                f" ({effective:.0f} effective, after weights)"
                if effective < len(weights) - 0.5
                else ""
            )
            raise InputError(
                f"too few jets: {len(weights):,} {name} {what}{counted}, "
                f"where {MIN_JETS} are needed."
            )
    return with_equal_spectra(examples) if settings.reweight else examples


def _learned_inputs(data: JetData, settings: TrainSettings) -> list[Any]:
    """The training events of the features that are themselves scores: too good on those events."""
    described = (data.about["observables"].get(name, {}) for name in settings.features or ())
    return [about["trained_on"] for about in described if "trained_on" in about]


def _draw(examples: Examples, settings: TrainSettings) -> Array:
    return uniform_by_event(examples.column("event"), settings.split_seed + 1)


def for_stopping(examples: Examples, settings: TrainSettings) -> Array:
    """Which of `examples` are not trained on, but decide when to stop."""
    return _draw(examples, settings) < np.clip(3000 / len(examples), 1 / 15, 0.2)


def fit_tagger(
    examples: Examples, settings: TrainSettings, progress: Progress
) -> tuple[Tagger, dict[str, Any]]:
    """Train on `examples`, of which some events are set aside to decide when to stop."""
    data, events = examples.data, examples.column("event")
    draw, stopping = _draw(examples, settings), for_stopping(examples, settings)
    for_training = ~stopping
    if settings.max_jets is not None and settings.max_jets < for_training.sum():
        for_training &= draw >= np.sort(draw)[-settings.max_jets]
    _require_both_classes(examples[stopping], examples[for_training])
    model = model_class(settings.model)
    data.require_finite(
        settings.features or data.substructure(examples.rows, vectors=True), examples.rows
    )
    weighted = positive(examples, settings.seed)
    started = time.perf_counter()
    trained, report = model.fit(
        balanced(weighted[for_training]), balanced(weighted[stopping]), settings, progress
    )
    watched = PARTICLE_WITNESSES if model.uses_constituents else trained.features
    # Soft drop can fail for a rare jet, whether or not it did for one of these.
    complete = tuple(
        n
        for n in watched
        if n not in ("zg", "rg", "groomed_mass") and not np.isnan(examples.column(n)).any()
    )
    seen = describe_training_events(events, settings.split_seed, settings.test_fraction)
    seen["inherited"] = _learned_inputs(data, settings)
    pt_range = float(examples.column("pt").min()), float(examples.column("pt").max())
    tagger = Tagger(
        trained, settings, data.about["definition"], complete, seen, uuid.uuid4().hex, pt_range
    )
    return tagger, {
        "training_jets": int(for_training.sum()),
        "training_seconds": time.perf_counter() - started,
        **report,
    }


def split(examples: Examples, settings: TrainSettings) -> tuple[Examples, Examples]:
    """The events to train on, and the held-out ones."""
    held_out = (
        uniform_by_event(examples.column("event"), settings.split_seed) < settings.test_fraction
    )
    _require_both_classes(examples[held_out])
    return examples[~held_out], examples[held_out]


def performance_on(test: Examples, scores: Array, settings: TrainSettings) -> Performance:
    return evaluate(
        scores, test.classes, test.weights, test.column("event"), settings.signal, settings.seed
    )


def by_multiplicity(test: Examples, settings: TrainSettings) -> Performance:
    return performance_on(test, -test.column("n_pf"), settings)


def train_and_test(examples: Examples, settings: TrainSettings, progress: Progress) -> Training:
    seen, test = split(examples, settings)
    tagger, report = fit_tagger(seen, settings, progress)
    scores = tagger.score_data(test.data, test.rows)
    notes = []
    for value, name in enumerate(("gluon-like", "quark-like")):
        weights = examples.weights[examples.classes == value]
        if (share := weights.sum() ** 2 / (weights @ weights) / len(weights)) < 0.25:
            notes.append(
                f"the {name} class's weights are so uneven that it counts "
                f"as {share:.0%} of its jets"
            )
    baseline = by_multiplicity(test, settings)
    performance = performance_on(test, scores, settings)
    if baseline.auc < 0.5 - 3 * baseline.auc_error:
        notes.append("the quark-like class has the more constituents, so high scores mean gluons")
    if performance.auc < baseline.auc - 2 * performance.auc_error:
        notes.append("it does worse than n_pf alone, so it may need more jets")
    return Training(
        tagger,
        performance,
        baseline,
        test,
        scores,
        report | {"notes": notes},
    )


def _require_both_classes(*parts: Examples) -> None:
    for part in parts:
        if (
            np.bincount(part.classes, minlength=2).min() < MIN_IN_PART
            or np.bincount(part.classes, part.weights).min() <= 0
        ):
            raise InputError(
                "too few jets: a part of the split has almost none of one class. Use more events."
            )
