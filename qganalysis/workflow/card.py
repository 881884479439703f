"""The analysis card."""

import runpy
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic

from qganalysis.errors import InputError, unknown_name
from qganalysis.execution.settings import ClusterSettings
from qganalysis.io.datasets import Dataset, anchored, as_datasets
from qganalysis.io.settings import InputSettings
from qganalysis.io.yaml_files import read_yaml
from qganalysis.jets.settings import JetSettings
from qganalysis.schema import AnyCase, Count, OneOrMany, Settings
from qganalysis.taggers.settings import TrainSettings
from qganalysis.workflow.topic_settings import CalibrationSettings, Edges, TopicSettings


class Sample(JetSettings):
    """A sample's events, and any setting of `jets` that differs for it."""

    files: Annotated[tuple[str, ...], OneOrMany] = ()
    """Files, folders, globs, `.txt` lists, or one JSON or YAML fileset; from the card's folder."""
    cross_section: float | None = None
    """With `files`: what their weights sum to before any cut."""
    sum_weights: float | None = None
    """With `files` that are a skim: the sum of weights of the events before it."""
    label: str | None = None
    """With `files`: one label for all the jets (`quark`, `gluon`, `signal` or `background`)."""
    datasets: dict[str, Dataset] = {}
    """Instead of `files`: datasets to add up, such as slices in pT-hat with their cross
    sections.
    """
    input: InputSettings = InputSettings()
    """How to read the files."""
    particle_function: str | None = None
    """Your function on the particles before clustering, as `file.py:name`."""
    max_events: Count | None = None
    """Read only the first events of each dataset."""
    skip_bad_files: bool = False
    """Whether to leave out files that cannot be read, rather than stop."""

    @pydantic.model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.files) == bool(self.datasets):
            raise ValueError("give either `files` or `datasets`")
        if self.datasets and (self.cross_section or self.sum_weights or self.label):
            raise ValueError("with `datasets`, give each its own cross_section and label")
        return self

    def inputs(self, name: str, base: Path) -> dict[str, Dataset]:
        if len(self.files) == 1 and self.files[0].endswith((".json", ".yaml", ".yml")):
            if self.cross_section or self.sum_weights or self.label:
                raise InputError(
                    f"samples.{name}: give each dataset of a fileset its own "
                    "cross_section and label."
                )
            return as_datasets(anchored(self.files[0], base))
        own = self.model_dump(include={"files", "cross_section", "sum_weights", "label"})
        datasets = self.datasets or {name: Dataset.parse(own, f"samples.{name}")}
        return {key: dataset.relative_to(base) for key, dataset in datasets.items()}


class TaggerEntry(TrainSettings):
    """A tagger to train."""

    samples: Annotated[tuple[str, ...], OneOrMany] = ()
    """The samples to train on; by default all."""


class _TwoSamples(Settings):
    a: str
    """The quark-enriched sample: one of `samples`, a `process` folder, or `FILE:NAME`."""
    b: str
    """The other sample."""
    names: tuple[str, str] | None = None
    """What to call them in figures."""


class TopicEntry(TopicSettings, _TwoSamples):
    """A topic analysis. Its `observable` may be the name of one of the card's taggers."""


class CalibrationEntry(CalibrationSettings, _TwoSamples):
    """A tagger's calibration. `tagger` may be the name of one of the card's taggers."""

    simulation: tuple[str, str] | None = None
    """The same two samples in simulation, for scale factors."""


class ModificationEntry(Settings):
    """The ratio of two topic analyses, such as PbPb over pp."""

    numerator: str
    """One of `topics`."""
    denominator: str
    """Another."""
    rebin: dict[str, int | Edges] = {}
    """By distribution: new edges, or how many bins to join."""
    normalise: bool = False
    """Whether to give each distribution unit area before dividing, rather than leave it per jet."""
    label: str = "PbPb / pp"
    """The ratio's name in figures."""


class Card(Settings):
    """A whole analysis. Every section is optional."""

    title: str = "Quark and gluon jets"
    """The report's title."""
    description: str = ""
    """A paragraph under it."""
    style: Annotated[str, AnyCase] = "default"
    """The figures' fonts and ticks: `default`, `atlas`, `cms`, `alice` or `lhcb`."""
    jets: JetSettings = JetSettings()
    """How jets are built and selected, unless a sample says otherwise."""
    observables: Annotated[tuple[str, ...], OneOrMany] = ()
    """Observables of your own, each as `file.py:name`. The file is run, as a script would be."""
    samples: dict[str, Sample] = {}
    """The samples to process, by name."""
    taggers: dict[str, TaggerEntry] = {}
    """The taggers to train, by name. A tagger named after a model needs no settings."""
    topics: dict[str, TopicEntry] = {}
    """The topic analyses, by name."""
    calibrations: dict[str, CalibrationEntry] = {}
    """Taggers' efficiencies measured without labels, by name."""
    cluster: ClusterSettings | None = None
    """A batch system to run on, unless `--workers` or `--scheduler` is given."""
    modifications: dict[str, ModificationEntry] = {}
    """Ratios between topic analyses, by name."""

    @pydantic.field_validator("samples", mode="before")
    @classmethod
    def _just_files(cls, samples: Any) -> Any:
        if not isinstance(samples, dict):
            return samples
        return {n: {"files": s} if isinstance(s, str | list) else s for n, s in samples.items()}

    @pydantic.field_validator("taggers", mode="before")
    @classmethod
    def _named_after_models(cls, taggers: Any) -> Any:
        taggers = (
            dict.fromkeys(taggers)
            if isinstance(taggers, list) and all(isinstance(t, str) for t in taggers)
            else taggers
        )
        if not isinstance(taggers, dict):
            return taggers
        return {
            name: {"model": name, **(entry or {})}
            if entry is None or (isinstance(entry, dict) and "model" not in map(str.lower, entry))
            else entry
            for name, entry in taggers.items()
        }

    @pydantic.model_validator(mode="after")
    def _names_resolve(self) -> Self:
        if not (self.samples or self.topics or self.calibrations):
            raise ValueError("the card has no `samples` and no `topics`, so there is nothing to do")
        for name, tagger in self.taggers.items():
            for sample in tagger.samples or list(self.samples) or ["any"]:
                if sample not in self.samples:
                    raise unknown_name("sample", sample, self.samples, f"taggers.{name}")
        for name, ratio in self.modifications.items():
            for part in (ratio.numerator, ratio.denominator):
                if part not in self.topics:
                    raise unknown_name("topic analysis", part, self.topics, f"modifications.{name}")
        return self

    def jet_settings(self, sample: Sample) -> dict[str, Any]:
        """The card's settings, with the sample's own in their place; cuts of both apply."""
        own = sample.model_dump(include=sample.model_fields_set & set(JetSettings.model_fields))
        return self.jets.model_dump() | own | {"cuts": self.jets.cuts + sample.cuts}


def read_card(path: Path) -> Card:
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise InputError(
            f"{path}: a card is YAML with sections such as `samples:`; "
            "`qganalysis inspect` writes one to start from."
        )
    return Card.parse(content, str(path))


def load_object(address: str, base: Path) -> Any:
    """The object `name` of a user's `file.py`.

    The file is run rather than imported, so that what it defines travels to workers by value.
    """
    file, _, name = address.rpartition(":")
    path = Path(anchored(file, base))
    if not file or not path.is_file():
        raise InputError(f"{address}: write `file.py:name`, with the file's path from {base}.")
    defined = runpy.run_path(str(path))
    if name not in defined:
        raise unknown_name("name", name, [n for n in defined if not n.startswith("_")], str(path))
    return defined[name]
