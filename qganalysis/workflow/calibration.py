"""The `calibrate` stage: a tagger's efficiencies and scale factors, from unlabelled mixtures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qganalysis.errors import InputError, UntrustworthyError
from qganalysis.execution.executors import Executor
from qganalysis.io.places import Location
from qganalysis.jets.particles import Array
from qganalysis.jets.truth import GLUON, QUARK
from qganalysis.provenance import stamp, write_record
from qganalysis.topics.calibration import Calibration, Span
from qganalysis.topics.efficiency import Efficiencies, above, efficiencies_of
from qganalysis.topics.result import TopicResult
from qganalysis.workflow.event_statistics import one_hot
from qganalysis.workflow.outputs import stage_output
from qganalysis.workflow.spectra import equalise_pt
from qganalysis.workflow.table_samples import TablePair
from qganalysis.workflow.tables import common_description, open_tables, provenance_of
from qganalysis.workflow.topic_analysis import analyse, open_table_pair
from qganalysis.workflow.topic_files import recorded
from qganalysis.workflow.topic_settings import CalibrationSettings

_THRESHOLDS = 100


def calibrate(
    a: Any,
    b: Any,
    output: Location | None = None,
    *,
    simulation: Sequence[Any] | None = None,
    names: tuple[str, str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    style: str = "default",
    progress: bool = True,
    **options: Any,
) -> Calibration:
    """Measure a tagger's quark and gluon efficiencies on the unlabelled jet tables `a` and `b`.

    `options` are the fields of `CalibrationSettings`: `tagger` is the column to calibrate, and
    the rest set up the topic fit that gives the samples' fractions. With `simulation`, the same
    two samples in simulation, there are also scale factors, as correctionlib JSON in `output`.
    """
    settings = CalibrationSettings.parse(options)
    if simulation is not None and len(simulation) != 2:
        raise InputError("simulation: give its two samples, in the order of A and B.")
    given = {"data": [a, b]} | ({"simulation": list(simulation)} if simulation else {})
    tables = {source: open_tables(pair, settings.cuts) for source, pair in given.items()}
    everything = [table for pair in tables.values() for table in pair]
    shared = common_description(everything)["observables"]
    if settings.tagger not in shared and all(
        settings.tagger in t.summary["observables"] for t in everything
    ):
        raise InputError(
            f"{settings.tagger} differs between the tables; score them all with one tagger."
        )

    # A score's ends are purer than the multiplicity's, so it gives the less biased fractions.
    if (
        settings.observable is None
        and not settings.learn
        and shared.get(settings.tagger, {}).get("kind") == "learned"
    ):
        settings = settings.model_copy(update={"observable": settings.tagger})

    with (
        stage_output(
            output, "calibration", ["calibration.json", "scale_factors.json"], style
        ) as out,
        Executor(workers, scheduler, progress).connected() as executor,
    ):
        pairs = {
            source: open_table_pair(pair, settings, executor, [settings.tagger])
            for source, pair in tables.items()
        }
        notes = _compare_spectra(list(pairs.values()), settings) if simulation else []
        fits = {
            source: analyse(pair, settings, executor, names or pair.names)
            for source, pair in pairs.items()
        }
        for source, fit in fits.items():
            _require_quark_fractions(source, fit)
        calibration = _measure(pairs, fits, settings, notes)
        if out:
            from qganalysis.plotting.calibration import draw_calibration

            about = {"settings": recorded(settings), "inputs": provenance_of(everything)}
            write_record(
                out.folder / "calibration.json",
                {**stamp("calibration"), **calibration.describe(), **about},
            )
            if simulation:
                from correctionlib.schemav2 import CorrectionSet

                pt = np.concatenate([own["pt"] for own in pairs["data"].samples])
                column, edges = settings.bins or (
                    "pt",
                    (np.floor(pt.min()), np.floor(pt.max()) + 1),
                )
                corrections = CorrectionSet.model_validate(
                    calibration.correction_set(column, list(edges))
                )
                (out.folder / "scale_factors.json").write_text(
                    corrections.model_dump_json(exclude_unset=True), encoding="utf-8"
                )
            draw_calibration(calibration, out.album)
    return calibration


def _compare_spectra(pairs: list[TablePair], settings: CalibrationSettings) -> list[str]:
    """Efficiencies change with pT, so a difference in the spectra would pass for a scale factor."""
    notes = []
    for k in (0, 1):
        pt, weights = ([pair.samples[k][name] for pair in pairs] for name in ("pt", "weight"))
        try:
            differs = equalise_pt(pt, weights, "never" if settings.reweight == "never" else "auto")[
                1
            ]
        except InputError as error:
            raise InputError(f"data against simulation: {error}") from None
        notes += [
            f"{'AB'[k]} has another pT spectrum in data than in simulation; use narrow --bins in pT"
        ] * bool(differs)
    return notes


def _require_quark_fractions(source: str, fit: TopicResult) -> None:
    advice = " Run `topics` on the same samples for the diagnostics."
    if fit.problems:
        raise UntrustworthyError(f"in {source}, {' '.join(fit.problems)}{advice}")
    for own in (fit, *fit.bins.values()):
        if own.quark_fractions is None:
            raise UntrustworthyError(
                f"in {source}, efficiencies need quark fractions, but {own.caveat}.{advice}"
            )


def _measure(
    pairs: dict[str, TablePair],
    fits: dict[str, TopicResult],
    settings: CalibrationSettings,
    notes: list[str],
) -> Calibration:
    # Working points are fixed where an analysis would fix them: in simulation.
    reference = "simulation" if "simulation" in pairs else "data"
    for pair in pairs.values():
        if not all(
            np.isfinite(own[settings.tagger]).all() and own[settings.tagger].ndim == 1
            for own in pair.samples
        ):
            raise InputError(
                f"{settings.tagger} must be one number for every jet; "
                "cut away the jets that lack it."
            )
    first, second = (
        np.average(own[settings.tagger], weights=own["weight"]) for own in pairs[reference].samples
    )
    sign = 1 if first > second else -1
    values = sign * np.concatenate([own[settings.tagger] for own in pairs[reference].samples])
    inner = np.quantile(values, np.linspace(0, 1, _THRESHOLDS + 1)[1:-1], method="nearest")
    chosen = {name: sign * value for name, value in (settings.thresholds or {}).items()}
    edges = np.unique([-np.inf, *inner, *chosen.values(), np.inf])

    rng = np.random.default_rng(settings.seed)
    found: dict[str, dict[Span, Efficiencies]] = {"simulation": {}}
    for source, pair in pairs.items():
        fit = fits[source]
        found[source] = {None: _efficiencies(pair, fit, settings.tagger, sign, edges, rng)}
        for span, own in fit.bins.items():
            found[source][span] = _efficiencies(
                pair.within(fit.binned_by, *span), own, settings.tagger, sign, edges, rng
            )
    quark = found[reference][None].central[0]
    points = {name: int(np.searchsorted(edges, value)) for name, value in chosen.items()} or {
        f"quark{percent}": int(np.abs(quark - percent / 100).argmin())
        for percent in (50, 60, 70, 80)
    }
    for name, value in chosen.items():
        if not values.min() < value <= values.max():
            raise InputError(f"thresholds: {name} passes every jet or none.")
    for name, at in points.items():
        if not chosen and abs(quark[at] - int(name.removeprefix("quark")) / 100) > 0.02:
            notes.append(
                f"the cut nearest to {name} keeps {quark[at]:.0%} of quarks in {reference}"
            )
    notes += [f"in {source}, {note}" for source, fit in fits.items() for note in fit.notes]
    return Calibration(
        settings.tagger, sign, points, found["data"], found["simulation"], fits, tuple(notes)
    )


def _efficiencies(
    pair: TablePair,
    fit: TopicResult,
    tagger: str,
    sign: int,
    edges: Array,
    rng: np.random.Generator,
) -> Efficiencies:
    in_bins = [one_hot(sign * own[tagger], edges) for own in pair.samples]
    mixtures = pair.mixtures(in_bins, edges, fit.fit)[0]
    found = efficiencies_of(fit.parton_kappas or fit.kappas, mixtures, rng)
    truth = [pair.labelled(in_bins, np.arange(len(edges)), label, "") for label in (QUARK, GLUON)]
    shares = [spectrum.values for spectrum in truth if spectrum is not None]
    return replace(found, labelled=above(np.array(shares)) if len(shares) == 2 else None)
