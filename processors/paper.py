"""What the three studies of arXiv:1812.09223 share: their command line, samples and taggers."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

import qganalysis as qg
from qganalysis import plotting
from qganalysis.display import Table
from qganalysis.taggers.matrix import Matrix
from qganalysis.taggers.training import Training

ROOT = Path(__file__).parent.parent
#: As in the paper, LoLa has 80 constituents, and no charges unless it says so. It sees neither
#: the jet's pT nor its η, so PairNet is denied them too, and gets LoLa's number of epochs.
_LOLA = {"model": "lola", "constituents": 80, "charge": False}
#: The paper's learning rate of one suits its 475,000 jets, and overfits a tenth of that.
_BDT = {"model": "bdt", "learning_rate": 0.2}
TAGGERS: dict[str, dict[str, Any]] = {
    "LoLa": _LOLA,
    "LoLa with charge": _LOLA | {"charge": True},
    "LoLa, paper's recipe": _LOLA | {"preset": "paper"},
    "Two-jet LoLa": _LOLA | {"two_jets": True},
    "PairNet": {"model": "pairnet", "kinematics": False, "epochs": 12},
    "BDT": _BDT,
    "Reduced BDT": _BDT | {"features": "reduced"},
    "BDT, paper's rate": {"model": "bdt"},
}
NETWORKS = ("LoLa", "PairNet")

#: Each slice's name, and its tables with the quark-like one first.
Slices = Mapping[str, Sequence[qg.JetTable]]


@dataclass(frozen=True)
class Study:
    samples: Mapping[str, Mapping[str, Any]]
    work: Path
    album: plotting.Album
    quick: bool

    def table(self, name: str, level: str = "detector") -> qg.JetTable:
        """A sample of any study's `samples.yaml`, which is generated unless it is there."""
        sample = dict(self.samples[name])
        if self.quick:
            sample |= {"events": max(sample["events"] // 80, 2000), "parton_cut": 1}
        return qg.generate(output=self.work / name, reuse=True, **sample)[level]

    def slices(
        self, samples: Mapping[tuple[int, int], Sequence[str]], level: str = "detector"
    ) -> Slices:
        """The named samples in each range of jet pT. A quick study takes the first two."""
        return {
            f"{low}–{high}": [self.table(n, level).where(f"{low} <= pt < {high}") for n in names]
            for (low, high), names in list(samples.items())[: 2 if self.quick else None]
        }

    def _options(self, tagger: str) -> dict[str, Any]:
        return TAGGERS[tagger] | ({"epochs": 2} if self.quick else {})

    def train(self, tables: Sequence[qg.JetTable], tagger: str, **options: Any) -> Training:
        return qg.train(tables, **self._options(tagger) | options)

    def matrix(self, slices: Slices, tagger: str, held_out: float = 0.5, **options: Any) -> Matrix:
        return qg.transfer_matrix(
            slices, test_fraction=held_out, **self._options(tagger), **options
        )

    def write(self, name: str, *tables: Table) -> None:
        text = "\n".join(table.markdown() for table in tables)
        self.album.folder.mkdir(parents=True, exist_ok=True)
        (self.album.folder / f"{name}.md").write_text(text, encoding="utf-8")
        print(text)


def main(script: str, description: str, parts: Sequence[Callable[[Study], None]]) -> None:
    """Run the study in the folder of `script`: all its `parts`, or those that are asked for."""
    folder, named = Path(script).parent, {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--parts", nargs="+", choices=named, default=named)
    parser.add_argument("--work", type=Path, default=ROOT / "work", help="for the samples")
    parser.add_argument("--plots", type=Path, help="for the results; by default plots/")
    parser.add_argument("--quick", action="store_true", help="few events, in WORK/quick")
    options = parser.parse_args()
    work = options.work / "quick" if options.quick else options.work
    plots = options.plots or (work if options.quick else ROOT) / "plots"
    samples = {
        name: sample
        for path in folder.parent.glob("*/samples.yaml")
        for name, sample in yaml.safe_load(path.read_text(encoding="utf-8")).items()
    }
    study = Study(samples, work, plotting.Album(plots / folder.name), options.quick)
    for name in options.parts:
        named[name](study)
