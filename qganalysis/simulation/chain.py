"""A generator and Delphes, run on one seeded batch at a time."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uproot

from qganalysis.errors import InputError
from qganalysis.provenance import digest
from qganalysis.simulation.programs import CARDS, CrashError, Program
from qganalysis.simulation.samples import SAMPLES, pythia_card, sherpa_card
from qganalysis.simulation.settings import STOCK_DETECTORS, GenerationSettings

_PYTHIA_SEEDS = 900_000_000
_NUMBER = r"([-+.\deE]+)"


@dataclass(frozen=True)
class Chain:
    """The programs and the text of their cards."""

    delphes: Program
    sherpa: Program | None
    generator_card: str
    detector_card: str
    #: Where a user's Delphes card finds the files that it sources.
    detector_folder: Path | None
    seed: int

    @classmethod
    def prepare(cls, settings: GenerationSettings, jet_pt: float, final_state: bool) -> "Chain":
        """`final_state` says whether to write the generator's particles, for the particle level."""
        is_sherpa = settings.generator == "sherpa"
        sherpa = Program.find("Sherpa") if is_sherpa else None
        delphes = Program.find("DelphesHepMC2" if is_sherpa else "DelphesPythia8")
        card = generator_card(settings, jet_pt)
        if settings.detector.lower() not in STOCK_DETECTORS:
            own = Path(settings.detector)
            return cls(delphes, sherpa, card, _text(own), own.resolve().parent, settings.seed)
        lean = _text(CARDS / "lean.tcl").replace("@HARD_STATUS@", "3" if is_sherpa else "23")
        lean = lean.replace("@FINAL_STATE@", "add InputArray Delphes/stableParticles" * final_state)
        detector = _text(delphes.stock_card(settings.detector)) + lean
        return cls(delphes, sherpa, card, detector, None, settings.seed)

    def identity(self, batch: int, events: int) -> str:
        """Stands for the batch's content."""
        # The branches that are written do not change the events.
        detector = self.detector_card.replace("add InputArray Delphes/stableParticles", "")
        return digest(
            [self.generator_card, detector, self.delphes.version, self.seed, batch, events]
        )

    def set_up(self, folder: Path) -> None:
        """Do once what all batches share: Sherpa's integration."""
        if self.sherpa is not None and not folder.exists():
            unfinished = folder.with_suffix(".unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            (unfinished / "Run.dat").write_text(self.generator_card, encoding="utf-8")
            self.sherpa.run(["-e", "0", "-R", "1"], unfinished)
            unfinished.rename(folder)

    def run(self, batch: int, events: int, shared: Path, folder: Path) -> dict[str, Any]:
        """Write `events.root` in the new `folder`; return its cross section and the versions."""
        # Samples with one seed must not share random numbers, nor may a sample's batches.
        first = int(digest([self.generator_card, self.seed]), 16) + batch
        seed, spare = (1 + (first + shift) % _PYTHIA_SEEDS for shift in (0, _PYTHIA_SEEDS // 2))
        try:
            return self._run(seed, events, shared, folder)
        except CrashError:
            # Delphes crashes on about one Sherpa event in a few hundred thousand. With one seed
            # it would do so again on every resumption, so each batch has a spare.
            shutil.rmtree(folder)
            return self._run(spare, events, shared, folder) | {"crashed_seed": seed}

    def _run(self, seed: int, events: int, shared: Path, folder: Path) -> dict[str, Any]:
        if self.sherpa is None:
            folder.mkdir()
        else:
            shutil.copytree(shared, folder)
        for sibling in self.detector_folder.glob("*") if self.detector_folder else ():
            if (sibling.suffix == ".tcl" or sibling.is_dir()) and not (
                folder / sibling.name
            ).exists():
                (folder / sibling.name).symlink_to(sibling)
        (folder / "batch.delphes").write_text(
            f"{self.detector_card}\nset RandomSeed {seed}\n", encoding="utf-8"
        )

        if self.sherpa is None:
            run = f"Main:numberOfEvents = {events}\nRandom:setSeed = on\nRandom:seed = {seed}\n"
            quiet = "Next:numberCount = 0\nNext:numberShowEvent = 0\nNext:numberShowProcess = 0\n"
            (folder / "pythia.cmnd").write_text(self.generator_card + run + quiet, encoding="utf-8")
            log = delphes_log = self.delphes.run(
                ["./batch.delphes", "pythia.cmnd", "events.root"], folder
            )
            found = re.search(rf"\| sum +\|[\d ]+\| +{_NUMBER} +{_NUMBER}", log)
            to_pb, version = 1e9, re.search(r"PYTHIA version (\S+)", log)
        else:
            options = ["-e", str(events), "-R", str(seed), "EVENT_OUTPUT=HepMC_GenEvent[events]"]
            log = self.sherpa.run(options, folder)
            hepmc = next(folder.glob("events.hepmc*"), None)
            if hepmc is None:
                raise self.sherpa.failure("wrote no events", log)
            delphes_log = self.delphes.run(["./batch.delphes", "events.root", hepmc.name], folder)
            hepmc.unlink()
            found = re.search(rf"Total XS is {_NUMBER} pb \+- \( {_NUMBER} pb", log)
            to_pb, version = 1.0, re.search(r"SHERPA version (\S+)", log)

        # Another detector, or a longer batch, starts with the same events, so neither counts here.
        written = _stamp(folder / "events.root", digest([self.generator_card, seed]))
        # Pythia gives up on an event now and then, and Delphes skips it.
        if written < 0.95 * events - 1 or not written:
            raise self.delphes.failure(f"wrote {written} of {events} events", delphes_log)
        if found is None or version is None:
            raise (self.sherpa or self.delphes).failure("reported no cross section", log)
        return {
            "seed": seed,
            "events": written,
            "cross_section_pb": float(found[1]) * to_pb,
            "cross_section_error_pb": float(found[2]) * to_pb,
            "versions": {
                "sherpa" if self.sherpa else "pythia": version[1],
                "delphes": self.delphes.version,
            },
        }


def generator_card(settings: GenerationSettings, jet_pt: float) -> str:
    """The text of the card for jets above `jet_pt`, without the seed and the number of events."""
    card = ""
    if settings.sample != "custom":
        write = sherpa_card if settings.generator == "sherpa" else pythia_card
        parton_pt = round(settings.parton_cut * jet_pt, 3)
        card = write(SAMPLES[settings.sample], settings.energy, parton_pt, settings.mpi)
    if settings.generator_card is not None:
        card += _text(settings.generator_card) + "\n"
    return card


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot read this card ({error}).") from None


def _stamp(path: Path, identity: str) -> int:
    """Put `identity` in place of the file's random UUID, and return its number of events.

    Events' identities come from the UUID, and must repeat with the seed.
    """
    try:
        with uproot.open({str(path): None}) as file:
            random, entries = file.file.uuid.bytes, file["Delphes"].num_entries
    except (OSError, ValueError, KeyError):
        return 0
    with path.open("r+b") as raw:
        head = raw.read(512)
        raw.seek(0)
        raw.write(head.replace(random, bytes.fromhex(identity).ljust(16, b"\0")))
    return int(entries)
