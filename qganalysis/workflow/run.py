"""`run`: every stage of a card, and the report."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from qganalysis.errors import InputError, UntrustworthyError, unknown_name
from qganalysis.execution.executors import Executor
from qganalysis.io.datasets import anchored
from qganalysis.io.folder import is_whole, output_folder
from qganalysis.io.histogram_files import split_address
from qganalysis.io.table import JetTable
from qganalysis.plotting.jets import plot_observables
from qganalysis.plotting.report import render_report
from qganalysis.plotting.style import Album
from qganalysis.processors.jet_processor import JetProcessor
from qganalysis.processors.planning import plan
from qganalysis.processors.process import process_plan
from qganalysis.provenance import code_digest, digest
from qganalysis.schema import file_name, one_or_many
from qganalysis.taggers.settings import FEATURE_SETS
from qganalysis.workflow.card import Card, TopicEntry, load_object, read_card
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
    "modifications": ("modification", "modification.json"),
}
log = logging.getLogger("qganalysis")


def run(
    card: str | PathLike[str],
    output: str | PathLike[str],
    *,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
) -> Path:
    """Run every stage of a YAML card into `output`, and return the path of `report.html`.

    A stage whose inputs, settings and code are unchanged since the last run there is skipped.

    Raises
    ------
    UntrustworthyError
        After everything else is written, if a topic fit cannot be trusted.
    """
    path, folder = Path(card), Path(output)
    parsed = read_card(path)
    Album(folder, parsed.style)
    analysis = _Analysis(parsed, path.parent, folder, Executor(workers, scheduler, progress))
    plans = analysis.check()
    with output_folder(folder, "report", ["report.html"], withdraw=True) as staging:
        for name, (planned, processor) in plans.items():
            log.info(
                "[samples.%s]\n%s",
                name,
                process_plan(
                    planned,
                    processor,
                    analysis.folder("samples", name),
                    analysis.executor,
                    reuse=True,
                ),
            )
        analysis.train_taggers()
        problems = analysis.fit_topics()
        analysis.divide(problems)
        analysis.draw_samples(Album(staging / "plots", parsed.style))
        folders = {
            section: {
                name: analysis.folder(section, name)
                for name in getattr(parsed, section)
                if (section, name) not in analysis.left_out
            }
            for section in ("samples", "taggers", "topics", "modifications")
        }
        messages = [f"{name}: {problem}" for name, problem in problems.items()]
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        page = render_report(parsed.title, parsed.description, text, staging, folders, messages)
        (staging / "report.html").write_text(page, encoding="utf-8")
    if messages:
        raise UntrustworthyError(" ".join(messages) + f" See {folder / 'report.html'}.")
    return folder / "report.html"


def demo(output: str | PathLike[str] = "demo-output", **options: Any) -> Path:
    """Run the whole chain on the Pythia 8 + Delphes events that ship with the package."""
    return run(DEMO_CARD, output, **options)


@dataclass
class _Analysis:
    card: Card
    base: Path
    output: Path
    executor: Executor
    left_out: set[tuple[str, str]] = field(default_factory=set)

    def folder(self, section: str, name: str) -> Path:
        return self.output / section / file_name(name)

    def check(self) -> dict[str, Any]:
        """Open every input, and plan each sample, before any long work."""
        observables = [load_object(address, self.base) for address in self.card.observables]
        plans = {}
        for name, sample in self.card.samples.items():
            processor = JetProcessor(
                observables=observables,
                particle_function=sample.particle_function
                and load_object(sample.particle_function, self.base),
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
        for name, entry in self.card.topics.items():
            for given in (entry.a, entry.b):
                source = self.source(given)
                if given not in plans and not Path(source).is_dir():
                    if ":" not in given and not Path(source).is_file():
                        raise unknown_name("sample", given, plans, f"topics.{name}")
                    split_address(str(source))
            if entry.a in plans and entry.observable not in (None, "cwola", *self.card.taggers):
                processor = plans[entry.a][1]
                if entry.observable not in (*processor.descriptions, *processor.input.columns):
                    raise unknown_name(
                        "observable", entry.observable, processor.descriptions, f"topics.{name}"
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
        self, section: str, name: str, settings: Any, inputs: list[Any], work: Callable[[Path], Any]
    ) -> Path:
        """Do `work`, unless its folder holds the result of just this."""
        folder = self.folder(section, name)
        stage, record = _STAGES[section]
        note = self.output / section / f".{folder.name}.done"

        def state() -> str:
            return digest(
                [
                    code_digest(),
                    self.card.style,
                    settings,
                    [_version(i) for i in [*inputs, folder / record]],
                ]
            )

        with suppress(FileNotFoundError):
            if is_whole(folder, stage) and note.read_text(encoding="utf-8") == state():
                log.info("[%s.%s]\nunchanged, so skipped", section, name)
                return folder
        try:
            log.info("[%s.%s]\n%s", section, name, work(folder))
        except InputError as error:
            raise InputError(f"{section}.{name}: {error}") from None
        note.write_text(state(), encoding="utf-8")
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

    def fit_topics(self) -> dict[str, str]:
        problems = {}
        for name, entry in self.card.topics.items():
            options, inputs = self._topic_options(entry)
            a, b = (self._scored(given, entry.observable) for given in (entry.a, entry.b))
            work = partial(
                fit_topics,
                a,
                b,
                workers=self.executor.workers,
                scheduler=self.executor.scheduler,
                style=self.card.style,
                progress=self.executor.progress,
                **options,
            )
            try:
                self.stage("topics", name, options, [a, b, *inputs], work)
            except UntrustworthyError as error:
                problems[name] = str(error)
                if error.result is None:
                    self.left_out.add(("topics", name))
        return problems

    def _topic_options(self, entry: TopicEntry) -> tuple[dict[str, Any], list[Any]]:
        options, inputs = entry.model_dump(exclude={"a", "b"}, exclude_unset=True), []
        options.setdefault("cross_checks", ("ratio", "skewnormal", "anchor"))
        if entry.names is None and {entry.a, entry.b} <= set(self.card.samples):
            options["names"] = (entry.a, entry.b)
        if entry.observable in self.card.taggers:
            options["observable"] = "score"
        if entry.reducibility is not None:
            options["reducibility"] = [
                self._scored(g, entry.observable) for g in one_or_many(entry.reducibility)
            ]
            inputs += [given for given in options["reducibility"] if isinstance(given, str | Path)]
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

    def divide(self, problems: dict[str, str]) -> None:
        for name, entry in self.card.modifications.items():
            if {entry.numerator, entry.denominator} & set(problems):
                self.left_out.add(("modifications", name))
                continue
            top, bottom = (
                self.folder("topics", part) for part in (entry.numerator, entry.denominator)
            )
            options = entry.model_dump(exclude={"numerator", "denominator"})

            def work(folder: Path, both: Any = (top, bottom), options: Any = options) -> str:
                return "ratios of " + ", ".join(
                    modification(both[0], both[1], folder, style=self.card.style, **options)
                )

            self.stage("modifications", name, options, [top, bottom], work)

    def draw_samples(self, album: Album) -> None:
        tables = {name: JetTable.open(self.folder("samples", name)) for name in self.card.samples}
        if tables:
            names = FEATURE_SETS["full"]
            described = next(iter(tables.values())).summary["observables"]
            histograms = {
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
    path = Path(source)
    if path.is_dir():
        files = sorted([*path.glob("[!.]*.*"), *path.glob("jets/*")])
    else:
        files = (
            [path] if path.exists() or ":" not in str(source) else [split_address(str(source))[0]]
        )
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
