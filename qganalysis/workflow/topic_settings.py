"""What a topic analysis does beyond the fit itself."""

import math
from itertools import pairwise
from typing import Annotated, Any, Literal

import pydantic

from qganalysis.jets.cuts import Cuts
from qganalysis.schema import AnyCase, Count, OneOrMany, Settings, one_or_many
from qganalysis.taggers.settings import ModelName, TrainSettings
from qganalysis.topics.settings import FitSettings, Method


def _rising(edges: tuple[float, ...]) -> tuple[float, ...]:
    if len(edges) < 2 or not all(low < high for low, high in pairwise(edges)):
        raise ValueError("give at least two edges, each above the last")
    if not all(map(math.isfinite, edges)):
        raise ValueError("edges must be finite; for an open last bin, give one beyond every jet")
    return edges


Edges = Annotated[tuple[float, ...], pydantic.AfterValidator(_rising)]


class Distribution(Settings):
    """A distribution to demix. With jet tables, its name is enough."""

    a: Any = None
    """Its histogram in sample A, as `FILE:NAME`."""
    b: Any = None
    """Its histogram in sample B."""
    quark: Any = None
    """Its histogram for labelled quarks, to compare with."""
    gluon: Any = None
    """Its histogram for labelled gluons."""
    per_jet: bool = False
    """Whether the histograms are per-jet densities already, as ρ(r) and D(ξ) are."""
    complete: bool | None = None
    """Whether the histograms hold every jet, flow included. If not, as for z_g, they need the
    fitted histograms' weights, and are not compared with labelled ones. You are asked where the
    sums leave it open.
    """
    label: str = ""
    """The axis labels, as `x label|y label`."""
    edges: Edges | None = None
    """Its bin edges, for a column of jet tables."""


class Learning(TrainSettings):
    """An observable that is learned from the jets, and cross-fitted.

    It takes a tagger's settings.
    """

    model: ModelName = "mlp"
    """Any tagger's model."""
    classes: Annotated[Literal["labels", "samples"], AnyCase] = "samples"
    """`samples` trains A against B, with no labels (CWoLa); `labels` trains quarks against
    gluons.
    """
    reweight: bool = True
    """Whether the classes get the same pT and η spectrum, so that the model does not learn
    those.
    """
    epochs: Count | None = 10
    """Networks: the most passes over the jets."""
    samples: Annotated[tuple[Any, ...], OneOrMany] = ()
    """The jet tables to train on, if not A and B."""
    folds: Annotated[int, pydantic.Field(ge=2, le=20)] = 4
    """Each fold of the events is scored by models that trained on the others."""
    members: Annotated[int, pydantic.Field(ge=1, le=20)] = 2
    """How many models, with different seeds, are averaged in each fold."""


def _by_name(demix: Any) -> Any:
    if demix is None or isinstance(demix, dict):
        return demix and {name: given or {} for name, given in demix.items()}
    return {name: {} for name in one_or_many(demix)}


def _column_and_edges(bins: Any) -> Any:
    return next(iter(bins.items())) if isinstance(bins, dict) and len(bins) == 1 else bins


class TopicSettings(FitSettings):
    """A topic analysis of samples A, the quark-enriched one, and B."""

    observable: str | None = None
    """The column of jet tables to fit, by default `n_pf`; `cwola` learns one without labels."""
    label: str = ""
    """Its axis label, in place of the input's own."""
    edges: Edges | None = None
    """Its bin edges. By default they follow from the jets."""
    cuts: Cuts = ()
    """Cuts on the jets of both tables."""
    demix: Annotated[dict[str, Distribution] | None, pydantic.BeforeValidator(_by_name)] = None
    """More distributions to demix.

    For jet tables, by default `shape`, `fragmentation`, `mass`, `zg`.
    """
    cross_checks: Annotated[tuple[Method, ...], OneOrMany] = ()
    """Other methods to run beside the main one."""
    bins: Annotated[tuple[str, Edges] | None, pydantic.BeforeValidator(_column_and_edges)] = None
    """Also fit in bins of a column, or of an axis of 2-D histograms, as `{pt: [200, 220, 260]}`."""
    reducibility: Any = None
    """Labelled simulation, as jet tables or as quark and gluon histograms; or κ_qg and κ_gq."""
    reweight: Annotated[Literal["auto", "always", "never"], AnyCase] = "auto"
    """Whether to give two jet tables the same pT spectrum.

    `auto` does where they clearly differ.
    """
    prompt_photons: bool = True
    """Whether to leave out photon+jet rows whose photon is soft, or a fragment of another jet."""
    learn: Learning | None = None
    """Fit a learned observable. `observable: cwola` is this with every default."""
    systematics: bool = True
    """Whether to repeat the analysis under the tables' weight variations and shifts."""
    label_check: bool = False
    """Whether to test, with truth labels, that both samples hold the same quarks and gluons."""

    @property
    def learning(self) -> Learning | None:
        if self.learn is None and self.observable != "cwola":
            return None
        given = self.learn or Learning()
        return (
            given
            if "seed" in given.model_fields_set
            else given.model_copy(update={"seed": self.seed})
        )

    def for_fit(self, **changes: Any) -> FitSettings:
        own = {name: getattr(self, name) for name in FitSettings.model_fields}
        return FitSettings.parse(own | changes)


class CalibrationSettings(TopicSettings):
    """A tagger's calibration, and the topic analysis that it rests on."""

    tagger: str = "score"
    """The column to calibrate: a tagger's score, or any observable."""
    thresholds: dict[str, float] | None = None
    """Working points by name. By default, where 50, 60, 70 and 80% of quarks pass."""
    demix: Annotated[dict[str, Distribution] | None, pydantic.BeforeValidator(_by_name)] = {}
    """Not used here."""
    systematics: bool = False
    """Whether to list what the tables' variations do to the fractions."""
