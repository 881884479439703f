"""The `generate` stage: seeded batches of events, each reduced to jets as soon as it is made."""

import json
import math
import shutil
import uuid
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from qganalysis.errors import InputError
from qganalysis.execution.executors import Executor
from qganalysis.io import table
from qganalysis.io.folder import CHECKPOINTS, is_whole, output_folder
from qganalysis.io.formats import open_source
from qganalysis.io.settings import InputSettings
from qganalysis.io.table import JetTable
from qganalysis.jets.settings import JetSettings, Level
from qganalysis.processors.chunks import Chunk, process_chunk, resume_chunk
from qganalysis.processors.jet_processor import JetProcessor
from qganalysis.processors.output import write_output
from qganalysis.processors.process import describe, recipe_digest
from qganalysis.provenance import digest, to_json
from qganalysis.simulation.chain import Chain, generator_card
from qganalysis.simulation.samples import SAMPLES
from qganalysis.simulation.settings import STOCK_DETECTORS, GenerationSettings

#: A batch of this many events takes some 100 MB of scratch space, and ten times its start-up.
BATCH_EVENTS = 5000
_DEFAULT_PT = (200, 220)


def generate(
    sample: str,
    output: str | PathLike[str],
    *,
    reuse: bool = False,
    workers: int | None = None,
    progress: bool = True,
    **options: Any,
) -> dict[str, JetTable]:
    """Generate events, and write what `process` writes under `detector/` and `particle/`.

    `options` are the fields of `GenerationSettings` (`events`, `seed`, `generator`, …) and the
    options of `JetProcessor`. The jet window is 200–220 GeV unless `pt` says otherwise, and
    `level` keeps one level only. Weights sum to the cross section in pb. An interrupted run
    resumes from its finished batches.

    With `reuse`, a finished sample in `output` is kept if it has these settings, whichever
    versions of the programs made it. One that rests on your own Delphes card or code is made again.
    """
    own = {key: options.pop(key) for key in GenerationSettings.model_fields if key in options}
    settings = GenerationSettings.parse({"sample": sample, **own})
    known = SAMPLES.get(settings.sample)
    if known is not None:
        light = {"resonance_pt": 185, "resonance_ystar": 0.3} if known.resonance == 450 else {}
        window = 85 if known.resonance else _DEFAULT_PT
        options = {"selection": known.selection, "pt": window, **light, **options}
    processor = JetProcessor(**options)
    hardest = processor.settings.pt[0]
    if processor.settings.selection == "resonance":
        hardest = max(hardest, processor.settings.resonance_pt)
    if known is not None and hardest < 10:
        raise InputError("pt: jets this soft cannot come from a hard process. Use at least 10 GeV.")
    asked = processor.settings.level
    levels: tuple[Level, ...] = (asked,) if asked else ("detector", "particle")
    if reuse and _holds(
        Path(output), levels, settings, processor, generator_card(settings, hardest)
    ):
        return {level: JetTable.open(Path(output) / level) for level in levels}
    chain = Chain.prepare(settings, hardest, "particle" in levels)
    executor = Executor(workers, progress=progress)
    if "://" in str(output):
        raise InputError(
            f"{output}: generate needs a local folder, since the generators write there."
        )
    folder = Path(output).resolve()

    with ExitStack() as stack:
        stack.callback(_remove_if_empty, folder)
        staged = {
            level: stack.enter_context(output_folder(folder / level, table.STAGE, table.CLAIMS))
            for level in levels
        }
        kept = None
        if settings.keep_events:
            kept = stack.enter_context(output_folder(folder / "events", "events", ["*.root"]))
        for staging in (*staged.values(), *filter(None, [kept])):
            (staging / CHECKPOINTS).mkdir(exist_ok=True)
        job = _Job(
            settings.sample,
            known.label if known else None,
            chain,
            processor,
            recipe_digest(processor),
            staged,
            kept,
        )
        chain.set_up(job.shared)
        # The split depends on the size alone, so the number of workers changes no event.
        count = max(math.ceil(settings.events / BATCH_EVENTS), min(2, settings.events // 500), 1)
        batches = list(enumerate(map(len, np.array_split(np.empty(settings.events, "V0"), count))))
        results = executor.accumulate(job, batches, f"Generating {settings.sample}")

        generation = _generation_record(
            settings, chain, [results["batches"][n] for n, _ in batches]
        )
        datasets = {
            settings.sample: {
                "cross_section": generation["cross_section_pb"],
                "label": None if job.label is None else settings.sample,
            }
        }
        for level, staging in staged.items():
            parts = [(settings.sample, job.checkpoint(staging, batch)) for batch in batches]
            kind = results["batches"][0]["constituents"][level]
            about = describe(processor, level, kind) | {"notes": [], "generation": generation}
            about["fingerprint"] = digest([part.name for _, part in parts])
            write_output(
                (staging, staging),
                {settings.sample: results[level]},
                parts,
                datasets,
                about,
                executor,
            )
        for batch in batches if kept else ():
            assert kept is not None
            (kept / f"batch-{batch[0]:05d}.root").hardlink_to(job.checkpoint(kept, batch))
    return {level: JetTable.open(Path(output) / level) for level in levels}


def _holds(
    folder: Path,
    levels: tuple[Level, ...],
    settings: GenerationSettings,
    processor: JetProcessor,
    card: str,
) -> bool:
    """Whether `folder` has the whole of this very sample."""
    own_code = processor.own_observables or processor.particle_function
    if own_code or settings.detector.lower() not in STOCK_DETECTORS:
        return False
    if settings.keep_events and not is_whole(folder / "events", "events"):
        return False
    if not all(is_whole(folder / level, table.STAGE) for level in levels):
        return False
    return all(
        summary.get("generation", {}).get("generator_card") == card
        and summary["particle_function"] is None
        and GenerationSettings.parse(summary["generation"]["settings"]) == settings
        and JetSettings.parse(summary["settings"]) == processor.settings
        and InputSettings.parse(summary["input"]) == processor.input
        for summary in (JetTable.open(folder / level).summary for level in levels)
    )


@dataclass(frozen=True)
class _Job:
    """Makes one batch, or finds it already made."""

    sample: str
    label: int | None
    chain: Chain
    processor: JetProcessor
    recipe: str
    staged: dict[Level, Path]
    kept: Path | None

    @property
    def home(self) -> Path:
        return next(iter(self.staged.values()))

    @property
    def shared(self) -> Path:
        return self.home / CHECKPOINTS / f"set-up-{digest(self.chain.generator_card)}"

    def checkpoint(self, staging: Path, batch: tuple[int, int]) -> Path:
        return (
            staging / CHECKPOINTS / digest([self.recipe, self.sample, self.chain.identity(*batch)])
        )

    def __call__(self, batch: tuple[int, int]) -> dict[str, Any]:
        parts = {level: self.checkpoint(staging, batch) for level, staging in self.staged.items()}
        results: dict[Any, Any] = {}
        events = self.kept and self.checkpoint(self.kept, batch)
        note = self.checkpoint(self.home, batch).with_suffix(".json")
        if all(path.exists() for path in (note, *parts.values(), *filter(None, [events]))):
            results = {level: resume_chunk(self.processor, part) for level, part in parts.items()}
            if all(results.values()):
                return {**results, "batches": {batch[0]: json.loads(note.read_bytes())}}

        scratch = self.home / f"batch-{batch[0]}-{uuid.uuid4().hex}"
        record: dict[str, Any] = self.chain.run(*batch, self.shared, scratch) | {"constituents": {}}
        for level, part in parts.items():
            source = open_source(str(scratch / "events.root"), self.processor.input, level)
            record["constituents"][level] = source.layout.constituents
            chunk = Chunk(self.sample, self.label, source, 0, None)
            results[level] = process_chunk(self.processor, chunk, part)
        if events:
            (scratch / "events.root").replace(events)
        (scratch / "note").write_text(to_json(record), encoding="utf-8")
        (scratch / "note").replace(note)
        shutil.rmtree(scratch)
        return {**results, "batches": {batch[0]: record}}


def _generation_record(
    settings: GenerationSettings, chain: Chain, batches: list[dict[str, Any]]
) -> dict[str, Any]:
    events, values, errors = (
        np.array([batch[key] for batch in batches])
        for key in ("events", "cross_section_pb", "cross_section_error_pb")
    )
    share = events / events.sum()
    return {
        "settings": settings.model_dump(mode="json"),
        "versions": batches[0]["versions"],
        "cross_section_pb": float(share @ values),
        "cross_section_error_pb": float(np.linalg.norm(share * errors)),
        "generator_card": chain.generator_card,
        "crashed_seeds": [batch["crashed_seed"] for batch in batches if "crashed_seed" in batch],
        "batch_seeds": [batch["seed"] for batch in batches],
    }


def _remove_if_empty(folder: Path) -> None:
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()
