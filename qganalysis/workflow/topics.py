"""The `topics` stage: two mixed samples in; κ, fractions and each topic's distributions out."""

from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from qganalysis.errors import InputError, UntrustworthyError
from qganalysis.execution.executors import Executor
from qganalysis.io.folder import output_folder
from qganalysis.io.table import JetTable
from qganalysis.schema import one_or_many
from qganalysis.topics.counts import Binned
from qganalysis.topics.demixing import demix_mixtures
from qganalysis.topics.fit import TopicFit, fit_histograms
from qganalysis.topics.kappas import Kappas
from qganalysis.topics.result import Distributions, TopicResult
from qganalysis.topics.settings import FitSettings
from qganalysis.workflow.histogram_samples import HistogramPair, binned
from qganalysis.workflow.samples import SamplePair, labelled_fractions
from qganalysis.workflow.table_samples import TablePair, fill
from qganalysis.workflow.tables import common_description, open_tables, provenance_of
from qganalysis.workflow.topic_files import CLAIMS, STAGE, write_topics
from qganalysis.workflow.topic_settings import TopicSettings

_CAVEATS = {
    "colour": "this observable scales with the colour factors, so neither end of it is pure",
    None: "it is not known whether either end of this observable is pure (say so with --kind)",
}


def fit_topics(
    a: Any,
    b: Any,
    output: str | PathLike[str] | None = None,
    *,
    names: tuple[str, str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    style: str = "default",
    progress: bool = True,
    **options: Any,
) -> TopicResult:
    """Find the two topics of the mixed samples `a`, the quark-enriched one, and `b`.

    Each sample is a jet table or its folder, a UHI histogram, or `FILE:NAME`. `options` are the
    fields of `TopicSettings`, such as `observable`, `method`, `range`, `demix` and `bins`. With
    `output`, the numbers, histograms and figures are written there.

    Raises
    ------
    UntrustworthyError
        If the samples cannot be told apart, the model fails or the chains do not converge. The
        diagnostics are written first, and are also the error's `result`.
    """
    settings = TopicSettings.parse(options)
    executor = Executor(workers, scheduler, progress)
    with ExitStack() as stack:
        if output is not None:
            from qganalysis.plotting.style import Album

            staging = stack.enter_context(output_folder(Path(output), STAGE, CLAIMS))
            album = Album(staging / "plots", style)
        pair, inputs = open_pair(a, b, settings, executor)
        result = analyse(pair, settings, executor, names or pair.names)
        if output is not None:
            from qganalysis.plotting.topics import draw_topics

            write_topics(result, staging, settings, inputs)
            draw_topics(result, album)
    if result.problems:
        where = f" Diagnostics are in {output}." if output is not None else ""
        raise UntrustworthyError(" ".join(result.problems) + where, result)
    return result


def is_table(source: Any) -> bool:
    return isinstance(source, JetTable) or (
        isinstance(source, str | PathLike) and Path(source).is_dir()
    )


def open_pair(
    a: Any, b: Any, settings: TopicSettings, executor: Executor
) -> tuple[SamplePair, Any]:
    """The samples, and a record of where they came from."""
    if is_table(a) and is_table(b):
        tables = open_tables([a, b], settings.cuts)
        return TablePair.open(tables, settings), provenance_of(tables)
    if is_table(a) or is_table(b):
        other = b if is_table(a) else a
        binned(other, "the histogram")
        raise InputError(
            "one sample is a jet table and the other a histogram. Give two of a kind; a table's "
            "histogram is FOLDER/histograms.root:NAME."
        )
    sources = [fspath(s) if isinstance(s, str | PathLike) else "in memory" for s in (a, b)]
    return HistogramPair.open(a, b, settings), sources


def analyse(
    pair: SamplePair, settings: TopicSettings, executor: Executor, names: tuple[str, str]
) -> TopicResult:
    """Every fit is independent of the others, so all of them run at once."""
    column, edges = settings.bins or ("", ())
    slices = {(low, high): pair.within(column, low, high) for low, high in pairwise(edges)}
    methods = [m for m in dict.fromkeys(settings.cross_checks) if m != settings.method]
    whole = pair.histograms()
    jobs = [("", *whole, settings.for_fit())]
    jobs += [
        ("", *whole, settings.for_fit(method=method, schedule="converge")) for method in methods
    ]
    jobs += [
        (f"{column} from {low:g} to {high:g}: ", *own.histograms(), settings.for_fit())
        for (low, high), own in slices.items()
    ]
    fit, *others = executor.map(_fit, jobs, "Fitting" if len(jobs) > 1 else "")
    bins = {
        span: _result(own, own_fit, settings, names, (f"{span[0]} <= {column} < {span[1]}",))
        for (span, own), own_fit in zip(slices.items(), others[len(methods) :], strict=True)
    }
    checks = {method: _widened(pair, other) for method, other in zip(methods, others, strict=False)}
    return replace(
        _result(pair, fit, settings, names, ()), cross_checks=checks, bins=bins, binned_by=column
    )


def _fit(job: tuple[str, Binned, Binned, FitSettings]) -> TopicFit:
    try:
        return fit_histograms(*job[1:])
    except InputError as error:
        raise InputError(f"{job[0]}{error}") from None


def _widened(pair: SamplePair, fit: TopicFit) -> TopicFit:
    return replace(fit, kappas=fit.kappas.widened(pair.error_factors(fit))) if fit.kappas else fit


def _result(
    pair: SamplePair,
    fit: TopicFit,
    settings: TopicSettings,
    names: tuple[str, str],
    cuts: tuple[str, ...],
) -> TopicResult:
    fit = _widened(pair, fit)
    notes = list(pair.notes)
    if fit.kappas and fit.goodness.dispersion > 1:
        notes.append(
            f"the model misfits (deviance {fit.goodness.deviance:.0f} for {fit.goodness.ndf:.0f} degrees "
            f"of freedom), so the errors are widened by {np.sqrt(fit.goodness.dispersion):.2f}"
        )
    partons = None
    if fit.kappas and settings.reducibility is not None:
        partons = fit.kappas.for_partons(_reducibility(pair, fit, settings, cuts))
        fractions = [fraction.value for fraction in partons.fractions]
        if not all(0 <= fraction <= 1 for fraction in fractions):
            notes.append(
                "a quark fraction lies outside 0 to 1: the simulation may not describe these jets"
            )
    distributions = {}
    for name, found in pair.distributions(fit).items():
        topic1, topic2 = (
            demix_mixtures(partons or fit.kappas, found.mixtures) if fit.kappas else (None, None)
        )
        distributions[name] = Distributions(
            found.mixtures.sample(0),
            found.mixtures.sample(1),
            topic1,
            topic2,
            found.quark,
            found.gluon,
        )
    caveat = _caveat(settings.kind or pair.kind, fit.counts.direction, pair.kind is not None)
    if steps := fit.second_steps:
        caveat = f"these are topic fractions: {steps[0]}"
    return TopicResult(
        fit,
        names,
        pair.observable,
        caveat,
        distributions,
        labelled_fractions(pair),
        parton_kappas=partons,
        notes=tuple(notes),
    )


def _caveat(kind: str | None, direction: int, oriented: bool) -> str | None:
    """Why topics of this kind of observable are not quarks and gluons, if they are not."""
    if kind == "counting" and direction < 0:
        return "A has the higher counts, as gluon jets do, so topic 1 is gluon-like. Swap A and B for quark fractions"
    if kind == "learned" and direction > 0 and oriented:
        return "A has the lower scores, so topic 1 is gluon-like. Swap A and B for quark fractions"
    if kind in ("counting", "learned"):
        return None
    reason = _CAVEATS.get(kind, "neither end of this observable is known to be pure")
    return f"these are topic fractions: {reason}. Quark fractions need --reducibility from labelled simulation"


def _reducibility(
    pair: SamplePair, fit: TopicFit, settings: TopicSettings, cuts: tuple[str, ...]
) -> Kappas:
    """inf p_q / p_g and inf p_g / p_q, found just as the samples' own κ were."""
    given = list(one_or_many(settings.reducibility))
    if len(given) == 2 and all(isinstance(value, int | float) for value in given):
        return Kappas.given(*given)
    if all(map(is_table, given)) and isinstance(pair, TablePair):
        tables = open_tables(given, (*settings.cuts, *cuts))
        common_description([*tables, *pair.tables])
        columns = [table.columns(pair.observable, "weight", "label") for table in tables]
        x, weight, label = (np.concatenate([own[name] for own in columns]) for name in columns[0])
        quark, gluon = (fill(x, weight * (label == value), pair.edges) for value in (1, 0))
    elif len(given) == 2 and not any(map(is_table, given)):
        quark, gluon = binned(given[0], "quarks"), binned(given[1], "gluons")
    else:
        raise InputError(
            "reducibility: give two numbers, a quark and a gluon histogram, or, when A and B are "
            "jet tables, labelled jet tables."
        )
    pure = _fit(("reducibility: ", quark, gluon, settings.for_fit()))
    if pure.kappas is None:
        raise UntrustworthyError(f"reducibility, of quarks (A) against gluons (B): {pure.problem}")
    if pure.counts.direction != fit.counts.direction:
        raise InputError(
            "reducibility: A leans the way that gluons do. Swap A and B, so that A is quark-enriched."
        )
    return pure.kappas
