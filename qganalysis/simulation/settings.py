"""What to generate."""

from pathlib import Path
from typing import Annotated, Literal, Self

import pydantic

from qganalysis.schema import AnyCase, Count, Positive, Seed, Settings, one_of
from qganalysis.simulation.samples import SAMPLES

STOCK_DETECTORS = ("atlas", "cms")


class GenerationSettings(Settings):
    """What to generate. The jets are then built as `process` builds them."""

    sample: Annotated[str, one_of("sample", [*SAMPLES, "custom"])]
    """`quark`, `gluon`, `dijet`, `photonjet`, `hinv`, `znunu`, `zprime450`, `zprime750`, or
    `custom`.
    """
    events: Count
    """The number of events to generate, before any selection."""
    seed: Seed = 0
    """The same seed and settings give the same events."""
    generator: Annotated[Literal["pythia", "sherpa"], AnyCase] = "pythia"
    """Pythia 8 or Sherpa 2."""
    detector: str = "atlas"
    """`atlas` or `cms` for Delphes's stock card, or the path of your own."""
    generator_card: Path | None = None
    """With the `custom` sample, your own Pythia or Sherpa card; with another, more Pythia lines."""
    energy: Positive = 14000
    """The centre-of-mass energy in GeV."""
    mpi: bool = False
    """Whether to simulate multiple parton interactions."""
    parton_cut: Annotated[float, pydantic.Field(gt=0, le=1)] = 0.6
    """The cut on the hard process's pT, as a fraction of the lowest jet pT."""
    keep_events: bool = False
    """Whether to keep Delphes's ROOT files, in `events/`."""

    @pydantic.model_validator(mode="after")
    def _possible(self) -> Self:
        if self.sample == "custom":
            if self.generator_card is None:
                raise ValueError("the custom sample needs a generator card")
        elif self.generator == "sherpa" and (
            self.generator_card or not SAMPLES[self.sample].sherpa
        ):
            able = ", ".join(name for name, sample in SAMPLES.items() if sample.sherpa)
            raise ValueError(f"Sherpa makes {able} as they are; for more, use the custom sample")
        return self
