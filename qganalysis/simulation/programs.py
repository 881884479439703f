"""Finding and running the external programs."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qganalysis.errors import InputError

CARDS = Path(__file__).parent / "cards"
#: Installation folders to search before PATH, separated like PATH.
PROGRAMS_VARIABLE = "QGANALYSIS_PROGRAMS"


class CrashError(InputError):
    """The program died of a fault of its own, rather than refusing its input."""


@dataclass(frozen=True)
class Program:
    path: Path

    @classmethod
    def find(cls, name: str) -> "Program":
        prefixes = [p for p in os.environ.get(PROGRAMS_VARIABLE, "").split(os.pathsep) if p]
        folders = [folder for prefix in prefixes for folder in (f"{prefix}/bin", prefix)]
        found = shutil.which(name, path=os.pathsep.join([*folders, os.environ.get("PATH", "")]))
        if found is None:
            raise InputError(
                f"{name} is not installed. Install it with\n"
                f"    micromamba create -y -p ~/generators -f {CARDS / 'environment.yml'}\n"
                f"and then set {PROGRAMS_VARIABLE}=~/generators, or put {name} on PATH."
            )
        return cls(Path(found).resolve())

    @property
    def prefix(self) -> Path:
        return self.path.parent.parent

    @property
    def version(self) -> str | None:
        """The version of the conda package that holds the program, if one does."""
        package = "sherpa" if self.path.name == "Sherpa" else "delphes"
        found = next(self.prefix.glob(f"conda-meta/{package}-[0-9]*.json"), None)
        return found.name.split("-")[1] if found else None

    def stock_card(self, detector: str) -> Path:
        """Delphes's own card, from a conda installation or a build folder."""
        name = f"delphes_card_{detector.upper()}.tcl"
        for folder in (self.prefix, self.path.parent):
            if (card := folder / "cards" / name).is_file():
                return card
        raise InputError(f"{name} is not installed beside {self.path}. Give a card's path instead.")

    def run(self, arguments: Sequence[str], folder: Path) -> str:
        """Run in `folder` and return the log. A failure is an error that quotes it."""
        environment = dict(os.environ)
        if (data := self.prefix / "share/Pythia8/xmldoc").is_dir():
            environment["PYTHIA8DATA"] = str(data)
        finished = subprocess.run(
            [self.path, *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        log = re.sub(r"\x1b\[[0-9;]*m", "", finished.stdout)
        if finished.returncode:
            raise self.failure(f"stopped with status {finished.returncode}", log)
        return log

    def failure(self, what: str, log: str) -> InputError:
        lines = [line.strip()[:200] for line in log.splitlines() if re.search(r"\w", line)]
        lines = [line for line in lines if "events processed" not in line]
        errors = [line for line in lines if re.search("error|abort|exception", line, re.IGNORECASE)]
        quoted = "\n    ".join(dict.fromkeys([*errors[:6], *lines[-6:]]))
        return (CrashError if "*** Break ***" in log else InputError)(
            f"{self.path.name} {what}. Check the cards; finished batches are kept. "
            f"Its log says:\n    {quoted}"
        )
