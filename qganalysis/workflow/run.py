"""`run`: every stage of a card, and the report."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from qganalysis.errors import BadFileError, InputError, UntrustworthyError, unknown_name
from qganalysis.execution.executors import Executor
from qganalysis.io.datasets import anchored
from qganalysis.io.folder import is_whole, output_folder
from qganalysis.io.formats import read_events
from qganalysis.io.histogram_files import split_address
from qganalysis.io.places import Location, Place, Remote, files_below, local_folder, place
from qganalysis.io.table import JetTable
from qganalysis.plotting.jets import plot_observables
from qganalysis.plotting.report import render_report
from qganalysis.plotting.style import Album, Key, check_style
from qganalysis.processors.jet_processor import JetProcessor
from qganalysis.processors.planning import plan
from qganalysis.processors.process import process_plan
from qganalysis.provenance import code_digest, digest
from qganalysis.schema import file_name, one_or_many
from qganalysis.taggers.settings import FEATURE_SETS
from qganalysis.workflow.calibration import calibrate
from qganalysis.workflow.card import CalibrationEntry, Card, TopicEntry, load_object, read_card
from qganalysis.workflow.score import score
from qganalysis.workflow.substructure import modification
from qganalysis.workflow.topics import fit_topics
from qganalysis.workflow.train import train

DEMO_CARD = Path(__file__).parent / "demo_sample" / "card.yaml"
#: For each section of a card: its stage's name in a folder's manifest, and its main record.
_STAGES = {
    "samples": ("jets", "summary.json"),
    "scores": ("jets", "summary.json"),
    "taggers": ("train", "metrics.json"),
    "topics": ("topics", "topics.json"),
    "calibrations": ("calibration", "calibration.json"),
    "modifications": ("modification", "modification.json"),
}
log = logging.getLogger("qganalysis")


def run(
    card: str | PathLike[str],
    output: Location,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
) -> Place:
    """Run every stage of a YAML card into `output`, and return the path of `report.html`.

    A stage whose inputs, settings and code are unchanged since the last run there is skipped.

    Raises
    ------
    UntrustworthyError
        After everything else is written, if a topic fit cannot be trusted.
    """
    path, folder = Path(card), place(output)
    parsed = read_card(path)
    check_style(parsed.style)
    if workers is None and scheduler is None:
        scheduler = parsed.cluster
    with Executor(workers, scheduler, progress).connected() as executor:
        analysis = _Analysis(parsed, path.parent, folder, executor)
        plans = analysis.check()
        with output_folder(folder, "report", ["report.html"], withdraw=True) as staging:
            for name, (planned, processor) in plans.items():
                table = process_plan(
                    planned, processor, analysis.folder("samples", name), executor, reuse=True
                )
                log.info("[samples.%s]\n%s", name, table)
            analysis.train_taggers()
            analysis.fit_topics()
            analysis.calibrate()
            analysis.divide()
            analysis.write_report(staging, path.read_text(encoding="utf-8-sig", errors="replace"))
    if analysis.problems:
        raise UntrustworthyError(
            " ".join(analysis.problems.values()) + f" See {folder / 'report.html'}."
        )
    return folder / "report.html"


def demo(output: Location = "demo-output", **options: Any) -> Place:
    """Run the whole chain on the Pythia 8 + Delphes events that ship with the package."""
    return run(DEMO_CARD, output, **options)


@dataclass
class _Analysis:
    card: Card
    base: Path
    output: Place
    executor: Executor
    left_out: set[tuple[str, str]] = field(default_factory=set)
    problems: dict[tuple[str, str], str] = field(default_factory=dict)

    def folder(self, section: str, name: str) -> Place:
        return self.output / section / file_name(name)

    def check(self) -> dict[str, Any]:
        """Open every input, and plan each sample, before any long work."""
        observables = [load_object(address, self.base) for address in self.card.observables]
        plans = {}
        for name, sample in self.card.samples.items():
            processor = JetProcessor(
                observables=observables,
                particle_function=load_object(sample.particle_function, self.base)
                if sample.particle_function
                else None,
                input=sample.input,
                **self.card.jet_settings(sample),
            )
            inputs = sample.inputs(name, self.base)
            plans[name] = (
                plan(
                    inputs,
                    processor,
                    self.executor,
                    sample.max_events,
                    skip_bad_files=sample.skip_bad_files,
                ),
                processor,
            )
        for name, (planned, processor) in plans.items():
            # A few events show a cut on a column that is not there, or a faulty observable.
            try:
                with suppress(BadFileError):
                    processor.select(next(read_events(planned.chunks[0].source, 0, 10)))
            except InputError as error:
                raise InputError(f"samples.{name}: {error}") from None
        for name, entry in self.card.topics.items():
            for given in (entry.a, entry.b):
                source = self.source(given)
                if given not in plans and not place(source).is_dir():
                    if ":" not in given and not place(source).is_file():
                        raise unknown_name("sample", given, plans, f"topics.{name}")
                    split_address(str(source))
            if (
                entry.a in plans
                and not entry.learn
                and entry.observable not in (None, "cwola", *self.card.taggers)
            ):
                processor = plans[entry.a][1]
                if entry.observable not in (*processor.descriptions, *processor.input.columns):
                    raise unknown_name(
                        "observable",
                        str(entry.observable),
                        processor.descriptions,
                        f"topics.{name}",
                    )
        return plans

    def source(self, given: Any) -> Any:
        """What a card's text stands for: a sample's folder, or a path from the card's folder."""
        if not isinstance(given, str):
            return given
        return (
            self.folder("samples", given)
            if given in self.card.samples
            else anchored(given, self.base)
        )

    def stage(
        self,
        section: str,
        name: str,
        settings: Any,
        inputs: list[Any],
        work: Callable[[Place], Any],
    ) -> Place:
        """Do `work`, unless its folder holds the result of just this."""
        folder = self.folder(section, name)
        stage, record = _STAGES[section]
        note = self.output / section / f".{folder.name}.done"

        def state() -> bytes:
            versions = [_version(source) for source in [*inputs, folder / record]]
            return digest([code_digest(), self.card.style, settings, versions]).encode()

        if is_whole(folder, stage) and note.exists() and note.read_bytes() == state():
            log.info("[%s.%s]\nunchanged, so skipped", section, name)
            return folder
        try:
            log.info("[%s.%s]\n%s", section, name, work(folder))
            note.write_bytes(state())
        except InputError as error:
            raise InputError(f"{section}.{name}: {error}") from None
        except UntrustworthyError as error:
            self.problems[section, name] = f"{section}.{name}: {error}"
            # Without a result, the folder holds nothing or what an earlier run left.
            if error.result is None:
                self.left_out.add((section, name))
        return folder

    def train_taggers(self) -> None:
        for name, entry in self.card.taggers.items():
            tables = [
                self.folder("samples", sample) for sample in entry.samples or self.card.samples
            ]
            options = entry.model_dump(exclude={"samples"})
            work = partial(
                train, tables, style=self.card.style, progress=self.executor.progress, **options
            )
            self.stage("taggers", name, options, tables, work)

    def fit_topics(self) -> None:
        for name, entry in self.card.topics.items():
            options, inputs = self._topic_options(entry)
            options.setdefault("cross_checks", ("ratio", "skewnormal", "anchor"))
            options.setdefault("label_check", True)
            a, b = (self._scored(given, entry.observable) for given in (entry.a, entry.b))
            self.stage(
                "topics",
                name,
                options,
                [a, b, *inputs],
                partial(fit_topics, a, b, **self._running, **options),
            )

    def calibrate(self) -> None:
        for name, entry in self.card.calibrations.items():
            options, inputs = self._topic_options(entry)
            a, b, *simulation = (
                self._scored(given, entry.tagger)
                for given in (entry.a, entry.b, *(entry.simulation or ()))
            )
            options |= {"simulation": simulation or None}
            options |= {"tagger": "score"} if entry.tagger in self.card.taggers else {}
            work = partial(calibrate, a, b, **self._running, **options)
            self.stage("calibrations", name, options, [a, b, *simulation, *inputs], work)

    @property
    def _running(self) -> dict[str, Any]:
        return vars(self.executor) | {"style": self.card.style}

    def _topic_options(
        self, entry: TopicEntry | CalibrationEntry
    ) -> tuple[dict[str, Any], list[Any]]:
        options, inputs = entry.model_dump(exclude={"a", "b"}, exclude_unset=True), []
        if entry.learn is not None and entry.learn.samples:
            inputs += [self.source(given) for given in entry.learn.samples]
            options["learn"]["samples"] = list(map(str, inputs))
        if entry.names is None and {entry.a, entry.b} <= set(self.card.samples):
            options["names"] = (entry.a, entry.b)
        if entry.observable in self.card.taggers:
            options["observable"] = "score"
        if entry.reducibility is not None:
            options["reducibility"] = [
                self._scored(g, entry.observable) for g in one_or_many(entry.reducibility)
            ]
            inputs += [
                given for given in options["reducibility"] if isinstance(given, str | Path | Remote)
            ]
        for distribution in (options.get("demix") or {}).values():
            for key in distribution.keys() & {"a", "b", "quark", "gluon"}:
                distribution[key] = self.source(distribution[key])
                inputs += [distribution[key]] * (distribution[key] is not None)
        return options, inputs

    def _scored(self, given: Any, observable: str | None) -> Any:
        source = self.source(given)
        if observable not in self.card.taggers or not isinstance(given, str):
            return source
        tagger = self.folder("taggers", str(observable))
        work = partial(score, tagger, source, progress=self.executor.progress)
        return self.stage("scores", f"{observable}-{given}", None, [tagger, source], work)

    def divide(self) -> None:
        for name, entry in self.card.modifications.items():
            if {("topics", entry.numerator), ("topics", entry.denominator)} & set(self.problems):
                self.left_out.add(("modifications", name))
                continue
            top, bottom = (
                self.folder("topics", part) for part in (entry.numerator, entry.denominator)
            )
            options = entry.model_dump(exclude={"numerator", "denominator"})

            def work(folder: Place, both: Any = (top, bottom), options: Any = options) -> str:
                return "ratios of " + ", ".join(
                    modification(both[0], both[1], folder, style=self.card.style, **options)
                )

            self.stage("modifications", name, options, [top, bottom], work)

    def write_report(self, staging: Path, card_text: str) -> None:
        self._draw_samples(Album(staging / "plots", self.card.style))
        with ExitStack() as stack:
            folders = {
                section: {
                    name: stack.enter_context(local_folder(self.folder(section, name)))
                    for name in getattr(self.card, section)
                    if (section, name) not in self.left_out
                }
                for section in _STAGES.keys() - {"scores"}
            }
            problems = list(self.problems.values())
            page = render_report(
                self.card.title, self.card.description, card_text, staging, folders, problems
            )
        (staging / "report.html").write_text(page, encoding="utf-8")

    def _draw_samples(self, album: Album) -> None:
        tables = {name: JetTable.open(self.folder("samples", name)) for name in self.card.samples}
        if tables:
            names = FEATURE_SETS["full"]
            described = next(iter(tables.values())).summary["observables"]
            histograms: dict[Key, Any] = {
                sample: [table.histogram(name) for name in names]
                for sample, table in tables.items()
            }
            album.add(
                "observables",
                plot_observables,
                histograms,
                [described[name]["label"] for name in names],
            )


def _version(source: Any) -> Any:
    """Changes whenever a stage's input does: a folder of results, a file, or FILE:NAME."""
    path = place(source)
    if path.is_dir():
        files = files_below(path)
    else:
        files = {"": path if path.exists() else split_address(str(source))[0]}
    return sorted(
        (name, (status := file.stat()).st_size, status.st_mtime_ns) for name, file in files.items()
    )
