"""From two samples to a `TopicResult`: every fit that it needs, and what follows from them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from typing import Any

import numpy as np

from qganalysis.errors import InputError, UntrustworthyError
from qganalysis.execution.executors import Executor
from qganalysis.io.places import Remote, place
from qganalysis.io.table import JetTable
from qganalysis.schema import one_or_many
from qganalysis.topics.counts import Binned
from qganalysis.topics.demixing import demix_mixtures
from qganalysis.topics.fit import TopicFit, fit_histograms
from qganalysis.topics.kappas import Kappas
from qganalysis.topics.label_check import comparison_inputs, describe_label_check, pooled
from qganalysis.topics.result import Distributions, Labelled, TopicResult
from qganalysis.topics.settings import FitSettings
from qganalysis.workflow.histogram_samples import binned
from qganalysis.workflow.samples import SamplePair, labelled_fractions
from qganalysis.workflow.table_loading import load_sample
from qganalysis.workflow.table_samples import TablePair, fill
from qganalysis.workflow.tables import common_description, open_tables
from qganalysis.workflow.topic_settings import TopicSettings

#: What to call a fit in messages, its two histograms, and its settings.
Job = tuple[str, Binned, Binned, FitSettings]
#: Operational fractions differ from labelled ones, but not by this much beyond their interval.
_FAR = 0.25
_CAVEATS = {
    "colour": "this observable scales with the colour factors, so neither end of it is pure",
    None: "it is not known whether either end of this observable is pure (say so with --kind)",
}


def is_table(source: Any) -> bool:
    return isinstance(source, JetTable) or (
        isinstance(source, str | PathLike | Remote) and place(source).is_dir()
    )


def open_table_pair(
    tables: Sequence[JetTable],
    settings: TopicSettings,
    executor: Executor,
    also: Sequence[str] = (),
) -> TablePair:
    """With the observable learned first, if it is not a column."""
    learning = settings.learning
    if learning is None:
        return TablePair.open(tables, settings, None, also)
    # Whatever is wrong with the samples should show before the training.
    TablePair.open(
        tables, settings.model_copy(update={"observable": "n_pf", "systematics": False}), None, also
    )
    from qganalysis.workflow.cross_fitting import cross_fit

    named = settings.observable or ("cwola" if learning.classes == "samples" else "supervised")
    return TablePair.open(
        tables,
        settings.model_copy(update={"observable": named}),
        cross_fit(tables, learning, executor),
        also,
    )


def analyse(
    pair: SamplePair, settings: TopicSettings, executor: Executor, names: tuple[str, str]
) -> TopicResult:
    """Every fit is independent of the others, so all of them run at once."""
    column, edges = settings.bins or ("", ())
    cells: dict[tuple[float, ...], SamplePair] = {(): pair}
    cells |= {(low, high): pair.within(column, low, high) for low, high in pairwise(edges)}
    varied = {span: own.variations() for span, own in cells.items()}
    jobs: dict[tuple[Any, ...], Job] = {}
    for span, own in cells.items():
        where = f"{column} from {span[0]:g} to {span[1]:g}: " if span else ""
        jobs[span, "nominal"] = (where, *own.histograms(), settings.for_fit())
        for name, other in varied[span].items():
            jobs[span, "variation", name] = (
                f"{where}{name}: ",
                *other.histograms(),
                settings.for_fit(),
            )
    methods = [method for method in settings.cross_checks if method != settings.method]
    for method in methods:
        jobs["method", method] = (
            "",
            *pair.histograms(),
            settings.for_fit(method=method, schedule="converge"),
        )
    by_label = pair.by_label() if settings.label_check and labelled_fractions(pair) else None
    if by_label and not all(pooled(both).values.sum() > 0 for both in by_label.values()):
        by_label = None
    for name, both in comparison_inputs(by_label).items() if by_label else ():
        jobs["labels", name] = ("the label check: ", *both, settings.for_fit())
    fits = dict(
        zip(jobs, executor.map(_fit, list(jobs.values()), "Fitting" * (len(jobs) > 1)), strict=True)
    )

    results = {}
    for span, own in cells.items():
        cuts = (f"{span[0]} <= {column} < {span[1]}",) if span else ()
        nominal = fits[span, "nominal"]
        pure = (
            _reducibility(own, nominal, settings, cuts)
            if nominal.kappas and settings.reducibility is not None
            else None
        )
        variations = {
            name: _result(other, fits[span, "variation", name], settings, names, pure)
            for name, other in varied[span].items()
        }
        results[span] = replace(_result(own, nominal, settings, names, pure), variations=variations)
    whole = results.pop(())
    label_fits = {key[1]: fit for key, fit in fits.items() if key[0] == "labels"}
    return replace(
        whole,
        cross_checks={str(method): _widened(pair, fits["method", method]) for method in methods},
        bins={(span[0], span[1]): result for span, result in results.items()},
        binned_by=column,
        label_check=describe_label_check(by_label, whole.fit, label_fits) if by_label else None,
    )


def _fit(job: Job) -> TopicFit:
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
    reducibility: Kappas | None,
) -> TopicResult:
    fit = _widened(pair, fit)
    notes = list(pair.notes)
    if fit.kappas and fit.goodness.dispersion > 1:
        notes.append(
            f"the model misfits (deviance {fit.goodness.deviance:.0f} for "
            f"{fit.goodness.ndf:.0f} degrees "
            f"of freedom), so the errors are widened by {np.sqrt(fit.goodness.dispersion):.2f}"
        )
    partons = None
    if fit.kappas and reducibility:
        partons = fit.kappas.for_partons(reducibility)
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
    labelled = labelled_fractions(pair)
    kind = settings.kind or pair.kind
    swapped = pair.gluon_enriched_first
    if swapped is None:
        swapped = kind == "counting" and fit.counts.direction < 0
    caveat = _caveat(fit, kind, swapped, labelled)
    return TopicResult(
        fit,
        names,
        pair.observable,
        caveat,
        distributions,
        labelled,
        swapped=swapped,
        parton_kappas=partons,
        notes=tuple(notes),
    )


def _caveat(
    fit: TopicFit, kind: str | None, swapped: bool, labelled: Sequence[Labelled] | None
) -> str | None:
    """Why these topics are not quarks and gluons, if they are not."""
    if swapped:
        return (
            "A's jets have the more constituents, as gluon jets do, so topic 1 is gluon-like. "
            "Swap A and B for quark fractions"
        )
    reasons = [*fit.second_steps, *fit.negative_topics]
    if kind not in ("counting", "learned"):
        reason = _CAVEATS.get(kind, "neither end of this observable is known to be pure")
        reasons.append(f"{reason}. Quark fractions need --reducibility from labelled simulation")
    for found, truth in zip(
        fit.kappas.fractions if fit.kappas else (), labelled or (), strict=False
    ):
        if not found.interval_95[0] - _FAR < truth.value < found.interval_95[1] + _FAR:
            reasons.append(
                f"the fit gives {found.value:.2f} where the labels give {truth.value:.2f}, so the "
                "samples differ by more than their share of quarks"
            )
    return f"these are topic fractions: {reasons[0]}" if reasons else None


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
        stored = [] if pair.learned else [pair.observable]
        columns = [
            load_sample(t, stored, [pair.observable], settings, pair.learned)[0] for t in tables
        ]
        x, weight, label = (
            np.concatenate([own[name] for own in columns])
            for name in (pair.observable, "weight", "label")
        )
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
            "reducibility: A leans the way that gluons do. Swap A and B, "
            "so that A is quark-enriched."
        )
    return pure.kappas
