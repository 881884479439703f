"""A trained tagger: a model, with how its jets were built and which events it saw."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from qganalysis.display import shown
from qganalysis.errors import InputError, require_extra
from qganalysis.io.places import Location, local_folder, place
from qganalysis.jets.identity import among_training_events
from qganalysis.jets.observables.definition import JetBatch, Observable, fractions
from qganalysis.jets.particles import Array
from qganalysis.jets.settings import definition_differences
from qganalysis.provenance import ABOUT, digest, read_record, stamp, to_json, write_record
from qganalysis.taggers.data import PADDED_FIELDS, JetData
from qganalysis.taggers.model import Model, model_class
from qganalysis.taggers.settings import TrainSettings

#: Missing exactly when the constituents lack their charges or their types.
PARTICLE_WITNESSES = ("n_charged", "n_photons")


@shown
@dataclass(frozen=True)
class Tagger:
    """A trained model, with how its jets were built and which events it saw."""

    model: Model
    settings: TrainSettings
    definition: Mapping[str, Any]
    #: The columns that were never missing in training, and so must not be missing now.
    complete: tuple[str, ...]
    training_events: Mapping[str, Any]
    #: Differs between any two trainings that could differ.
    version: str
    #: The lowest and the highest pT of the training jets.
    pt_range: tuple[float, float]

    @property
    def columns(self) -> list[str]:
        """The columns of the jet table that scoring reads."""
        needed = ["pt", *self.model.features, *self.complete]
        needed += ["constituents"] * self.model.uses_constituents
        return list(dict.fromkeys(needed + ["event", "rank"] * self.settings.two_jets))

    def score(self, jets: ak.Array, allow_mismatch: bool = False) -> Array:
        """A score in [0, 1] for each jet of a table, higher for quarks.

        Jets built with another radius, level or constituent cuts are refused, unless
        `allow_mismatch` asks for that comparison.
        """
        about = jets.attrs.get(ABOUT)
        if about is None and not allow_mismatch:
            raise InputError(
                "these jets do not say how they were built. Take them from JetTable.jets() or "
                "build_jets(), or pass allow_mismatch=True."
            )
        if jets.ndim != 1:
            raise InputError("give one record per jet: flatten lists of jets first.")
        data = JetData.of(
            [jets[[name for name in self.columns if name in jets.fields]]], about or {}
        )
        return self.score_data(data, np.arange(len(jets)), allow_mismatch)

    def check(self, definition: Mapping[str, Any], allow_mismatch: bool) -> None:
        differences = definition_differences(dict(self.definition), dict(definition))
        if differences and not allow_mismatch:
            raise InputError(
                f"the tagger was trained on other jets than these ({'; '.join(differences)}). "
                "Build the jets as for its training, "
                "or ask for the comparison with --allow-mismatch (in Python, allow_mismatch=True)."
            )

    def score_data(self, data: JetData, rows: Array, allow_mismatch: bool = False) -> Array:
        self.check(data.about.get("definition", {}), allow_mismatch)
        if not len(rows):
            return np.zeros(0)
        data.require_finite(self.model.features, rows)
        for name in self.complete:
            if np.isnan(data[name][rows]).any():
                raise InputError(
                    f"{name} is missing for these jets, but never was in the tagger's training. "
                    "Their particles may lack charges or types: train on jets like these."
                )
        return self.model.predict(data, rows).astype(np.float64)

    def trained_on(self, events: Any) -> Array:
        """Which of these event identities may have been among the training events."""
        return among_training_events(np.asarray(events), self.training_events)

    def observable(self, name: str = "score", allow_mismatch: bool = False) -> Observable:
        """The score as one more observable, for `process`, `JetProcessor` or `build_jets`."""

        def kernel(jets: JetBatch) -> Array:
            # In the table's precision, so that a score is the same here and from a file.
            constituents = {
                field: values.astype(np.float32) if values.dtype.kind == "f" else values
                for field, values in jets.constituents.columns.items()
            }
            data = JetData(
                jets.columns,
                constituents,
                jets.constituents.offsets,
                {"definition": jets.definition},
            )
            return self.score_data(data, np.arange(len(jets)), allow_mismatch)

        label = f"{self.settings.model} score"
        return Observable(
            name,
            kernel,
            fractions(50),
            label,
            "learned",
            version=self.version,
            trained_on=self.training_events,
        )

    def __str__(self) -> str:
        low, high = self.pt_range
        inputs = ", ".join(self.model.features) or "constituents"
        built = ", ".join(
            f"{key} {value}" for key, value in self.definition.items() if value is not None
        )
        return (
            f"{self.settings.model} tagger on {inputs}\n"
            f"for jets with pT {low:.0f}–{high:.0f} GeV, {built}"
        )

    def save(self, folder: Path) -> None:
        config = self.model.save(folder)
        record = {
            **stamp("tagger"),
            "settings": self.settings.model_dump(mode="json"),
            "definition": self.definition,
            "config": config,
            "checksums": _checksums(folder),
            "complete": self.complete,
            "pt_range": self.pt_range,
            "training_events": self.training_events,
        }
        write_record(folder / "tagger.json", record)

    def export_onnx(self, path: str | PathLike[str]) -> None:
        """Write the model, preprocessing included. Its metadata names the inputs in order."""
        require_extra("onnx", "onnx")
        import onnx

        model = self.model.to_onnx()
        inputs = PADDED_FIELDS if self.model.uses_constituents else self.model.features
        onnx.helper.set_model_props(
            model, {"inputs": to_json(inputs, None), "definition": to_json(self.definition, None)}
        )
        try:
            with Path(path).open("xb") as file:
                file.write(model.SerializeToString())
        except OSError as error:
            raise InputError(
                f"{path}: cannot write ({error.strerror}). Choose another name."
            ) from None


def load_tagger(source: Tagger | Location) -> Tagger:
    """The tagger that `train` saved in a folder."""
    if isinstance(source, Tagger):
        return source
    given = place(source)
    where = given.parent if given.name == "tagger.json" else given
    record = read_record(where / "tagger.json", "tagger", "train")
    with local_folder(where) as folder:
        if not record["checksums"].items() <= _checksums(folder).items():
            raise InputError(
                f"{where}: the tagger's weights are missing or changed. Copy or train it again."
            )
        settings = TrainSettings.parse(record["settings"], str(where / "tagger.json"))
        model = model_class(settings.model).load(folder, record["config"])
    return Tagger(
        model,
        settings,
        record["definition"],
        tuple(record["complete"]),
        record["training_events"],
        digest(record),
        tuple(record.get("pt_range", (0, np.inf))),
    )


def _checksums(folder: Path) -> dict[str, str]:
    return {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.glob("weights.*")
    }
