"""What a model must offer. A new one is one file, and one line in `settings.MODELS`."""

import os
import pkgutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import psutil

from qganalysis.jets.particles import Array
from qganalysis.taggers.data import Examples, JetData
from qganalysis.taggers.settings import MODELS, TrainSettings

#: Called with the work done and the work in all.
Progress = Callable[[int, int], None]


class Model(Protocol):
    uses_constituents: ClassVar[bool]
    #: The columns that it reads.
    features: tuple[str, ...]

    @classmethod
    def fit(
        cls, training: Examples, validation: Examples, settings: TrainSettings, progress: Progress
    ) -> tuple[Self, dict[str, Any]]:
        """The trained model, and what is worth reporting about its training."""

    def predict(self, data: JetData, rows: Array) -> Array:
        """The probability that each jet is quark-like, for equally likely classes."""

    def save(self, folder: Path) -> dict[str, Any]:
        """Write its weights, never as a pickle, and return whatever else `load` needs."""

    @classmethod
    def load(cls, folder: Path, config: dict[str, Any]) -> Self: ...

    def to_onnx(self) -> Any:
        """An `onnx.ModelProto` with one input and the output `score`."""


@cache
def _suit_threads_to_the_load() -> None:
    """OpenMP reads this once, when torch or XGBoost is imported.

    Its threads spin while they wait, which is up to twice as fast as sleeping on an idle machine,
    and over ten times slower on a busy one.
    """
    if "OMP_WAIT_POLICY" in os.environ or os.environ.get("OMP_NUM_THREADS") == "1":
        return
    if sum(psutil.cpu_percent(0.1, percpu=True)) > 60:
        os.environ["OMP_WAIT_POLICY"] = "passive"


def model_class(name: str) -> type[Model]:
    _suit_threads_to_the_load()
    found: type[Model] = pkgutil.resolve_name(MODELS[name])
    return found
