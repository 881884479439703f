"""What a topic analysis does beyond the fit itself."""

from itertools import pairwise
from typing import Annotated, Any, Literal

import pydantic

from qganalysis.jets.cuts import Cuts
from qganalysis.schema import AnyCase, OneOrMany, Settings, one_or_many
from qganalysis.topics.settings import FitSettings, Method


def _rising(edges: tuple[float, ...]) -> tuple[float, ...]:
    if len(edges) < 2 or not all(low < high for low, high in pairwise(edges)):
        raise ValueError("give at least two edges, each above the last")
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
    label: str = ""
    """The axis labels, as `x label|y label`."""
    edges: Edges | None = None
    """Its bin edges, for a column of jet tables."""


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
    edges: Edges | None = None
    """Its bin edges. By default they follow from the jets."""
    cuts: Cuts = ()
    """Cuts on the jets of both tables."""
    demix: Annotated[dict[str, Distribution] | None, pydantic.BeforeValidator(_by_name)] = None
    """More distributions to demix. For jet tables, by default `shape`, `fragmentation`, `mass`, `zg`."""
    cross_checks: Annotated[tuple[Method, ...], OneOrMany] = ()
    """Other methods to run beside the main one."""
    bins: Annotated[tuple[str, Edges] | None, pydantic.BeforeValidator(_column_and_edges)] = None
    """Also fit in bins of a column, or of an axis of 2-D histograms, as `{pt: [200, 220, 260]}`."""
    reducibility: Any = None
    """Labelled simulation, as jet tables or as quark and gluon histograms; or κ_qg and κ_gq."""
    reweight: Annotated[Literal["auto", "always", "never"], AnyCase] = "auto"
    """Whether to give two jet tables the same pT spectrum. `auto` does where they clearly differ."""
    prompt_photons: bool = True
    """Whether to leave out photon+jet rows whose photon is soft, or a fragment of another jet."""

    def for_fit(self, **changes: Any) -> FitSettings:
        own = {name: getattr(self, name) for name in FitSettings.model_fields}
        return FitSettings.parse(own | changes)
