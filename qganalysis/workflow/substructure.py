"""Using a finished topic fit: demixing more distributions, and ratios such as PbPb / pp."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from qganalysis import plotting
from qganalysis.errors import InputError, UntrustworthyError, unknown_name
from qganalysis.io.histogram_files import split_address
from qganalysis.io.places import Location, Remote
from qganalysis.provenance import stamp, write_record
from qganalysis.topics.demixing import demix_mixtures
from qganalysis.topics.kappas import Kappas
from qganalysis.topics.result import Distributions
from qganalysis.topics.spectrum import Spectrum
from qganalysis.workflow.histogram_samples import measured
from qganalysis.workflow.outputs import stage_output
from qganalysis.workflow.topic_files import StoredTopics, read_topics, write_spectra
from qganalysis.workflow.topic_settings import Distribution


def _opened(result: Any) -> Any:
    return read_topics(result) if isinstance(result, str | PathLike | Remote) else result


def demix(
    kappas: Any,
    a: Any,
    b: Any,
    *,
    per_jet: bool | None = None,
    errors: tuple[float, float] = (0, 0),
) -> tuple[Spectrum, Spectrum]:
    """Topics 1 and 2 of any distribution, from its histograms in samples A and B.

    `kappas` is a topic result, its folder, or the numbers (κ_AB, κ_BA) with their `errors`. Set
    `per_jet` for distributions that are per-jet densities already, such as ρ(r) and D(ξ);
    histograms named `shape` or `fragmentation` are known to be. Otherwise each histogram must hold
    all its sample's jets, so put those with no value in a flow bin.
    Histograms do not say which jets they share with the fit, so κ counts as independent of them;
    `fit_topics` on jet tables includes that correlation.
    """
    if isinstance(kappas, tuple | list | np.ndarray):
        if len(kappas) != 2:
            raise InputError(f"give two numbers, κ_AB and κ_BA, not {len(kappas)}.")
        found = Kappas.given(kappas[0], kappas[1], errors)
    else:
        result = _opened(kappas)
        found = result.parton_kappas or result.kappas
    name = (
        split_address(a)[1]
        if isinstance(a, str)
        else getattr(getattr(a, "axes", [None])[-1], "name", "")
    )
    given = Distribution(a=a, b=b) if per_jet is None else Distribution(a=a, b=b, per_jet=per_jet)
    return demix_mixtures(found, measured(given, name.removesuffix("_a") or "x").mixtures)


def modification(
    numerator: Any,
    denominator: Any,
    output: Location | None = None,
    *,
    rebin: Mapping[str, int | Sequence[float]] | None = None,
    normalise: bool = False,
    label: str = "PbPb / pp",
    style: str = "default",
) -> dict[str, Distributions]:
    """For each distribution that two independent topic results share, their ratio per topic.

    `rebin` gives, by distribution, new edges or how many bins to join. The distributions are
    per jet; `normalise` gives each unit area instead, after demixing and before dividing.
    """
    results = _opened(numerator), _opened(denominator)
    first, second = (r.summary if isinstance(r, StoredTopics) else r.describe() for r in results)
    if problem := first["problem"] or second["problem"]:
        raise UntrustworthyError(problem)
    if first["topic1_is_gluon_like"] != second["topic1_is_gluon_like"]:
        raise InputError(
            "topic 1 is quark-like in one result and gluon-like in the other. "
            "Fit both with the quark-enriched sample first."
        )
    if first["demixed_into"] != second["demixed_into"]:
        raise InputError("only one of the results was demixed with a reducibility. Fit both alike.")
    top, bottom = (result.distributions for result in results)
    rebin = rebin or {}
    shared = [name for name in top if name in bottom]
    for name in rebin:
        if name not in shared:
            raise unknown_name("distribution", name, shared, "rebin")
    ratios = {}
    for name in shared:
        edges = _shared_edges(top[name].a, bottom[name].a)
        # The fitted observable is binned to suit each fit, so it may have no common bins.
        if len(edges) < 2 and name not in rebin:
            continue
        parts = {}
        for part in (part for part in top[name].present if part in bottom[name].present):
            both = [own[name].present[part] for own in (top, bottom)]
            both = [s.normalised() if normalise else s for s in both]
            coarser = rebin.get(name, 1)
            both = [
                s.rebinned(edges).rebinned(coarser)
                if isinstance(coarser, int)
                else s.rebinned(coarser)
                for s in both
            ]
            parts[part] = both[0] / both[1]
        ratios[name] = Distributions(**parts)
    if not ratios:
        raise InputError(
            "the two results have no distribution with common bins: "
            f"{', '.join(top)} and {', '.join(bottom)}."
        )
    claims = ["modification.json", "modification.root", "modification.csv"]
    with stage_output(output, "modification", claims, style) as out:
        if out:
            spectra = {name: own.present for name, own in ratios.items()}
            described = {
                name: {p: s.describe() for p, s in parts.items()} for name, parts in spectra.items()
            }
            inputs = [
                str(r) if isinstance(r, str | PathLike | Remote) else "in memory"
                for r in (numerator, denominator)
            ]
            settings = {"rebin": dict(rebin), "normalise": normalise, "label": label}
            write_record(
                out.folder / "modification.json",
                {**stamp("topics"), "settings": settings, "inputs": inputs, "ratios": described},
            )
            write_spectra(out.folder / "modification", spectra)
            for name, own in ratios.items():
                out.album.add(f"modification_{name}", plotting.plot_modification, own, label)
    return ratios


def _shared_edges(first: Spectrum, second: Spectrum) -> list[float]:
    nearest = abs(first.edges[:, None] - second.edges).min(axis=1)
    return list(first.edges[nearest < 1e-5 * min(first.widths.min(), second.widths.min())])
