"""Learned observables for topic fits. No jet is scored by a model that trained on its event.

A model's scores on its own training events are too extreme, and would pass for anchors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qganalysis.execution.executors import Executor
from qganalysis.io.table import JetTable, to_awkward
from qganalysis.jets.identity import uniform_by_event
from qganalysis.jets.particles import Array
from qganalysis.taggers.data import Examples, JetData
from qganalysis.taggers.settings import TrainSettings
from qganalysis.taggers.tagger import Tagger
from qganalysis.taggers.training import fit_tagger
from qganalysis.workflow.tables import open_tables
from qganalysis.workflow.topic_settings import Learning
from qganalysis.workflow.train import load_examples


@dataclass(frozen=True)
class CrossFitted:
    """For each fold of the events, the taggers that were trained on all the other folds."""

    taggers: Sequence[Sequence[Tagger]]
    settings: Learning

    @property
    def description(self) -> dict[str, Any]:
        how = "without labels" if self.settings.classes == "samples" else "on labels"
        return {
            "label": f"{self.settings.model} score, trained {how}",
            "kind": "learned",
            "vector": False,
        }

    def __call__(self, table: JetTable) -> Array:
        """The score of each jet of the table."""
        scores = []
        for rows in table.tables(["event", *(n for own in self.taggers for n in own[0].columns)]):
            data = JetData.of([to_awkward(rows, table.summary)], table.summary)
            folds = _folds(data["event"], self.settings)
            scores.append(np.empty(len(folds)))
            for fold, members in enumerate(self.taggers):
                own = np.flatnonzero(folds == fold)
                scores[-1][own] = np.mean(
                    [tagger.score_data(data, own) for tagger in members], axis=0
                )
        return np.concatenate(scores)


def cross_fit(samples: Sequence[JetTable], settings: Learning, executor: Executor) -> CrossFitted:
    """Train on the two `samples`, or on those that the settings name."""
    tables = open_tables(list(settings.samples) or list(samples), settings.cuts)
    examples = load_examples(tables, settings)
    members = executor.map(
        partial(_train, examples, settings), range(settings.folds), "Cross-fitting"
    )
    return CrossFitted(members, settings)


def _folds(events: Array, settings: Learning) -> Array:
    return (uniform_by_event(events, settings.split_seed) * settings.folds).astype(int)


def _train(examples: Examples, settings: Learning, fold: int) -> list[Tagger]:
    others = examples[_folds(examples.column("event"), settings) != fold]
    own = {name: getattr(settings, name) for name in TrainSettings.model_fields}
    seeds = np.random.default_rng([settings.seed, fold]).integers(2**31, size=settings.members)
    return [
        fit_tagger(others, TrainSettings.parse(own | {"seed": int(seed)}), lambda *_: None)[0]
        for seed in seeds
    ]
