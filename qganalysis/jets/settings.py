"""How jets are built and selected."""

import math
from typing import Annotated, Any, Literal, Self

import pydantic

from qganalysis.jets.cuts import Cuts
from qganalysis.schema import AnyCase, Positive, Settings

SelectionName = Literal[
    "inclusive", "dijet", "forward", "central", "photonjet", "zjet", "monojet", "resonance"
]
Level = Literal["detector", "particle"]
NonNegative = Annotated[float, pydantic.Field(ge=0, allow_inf_nan=False)]

#: The settings that change what a jet's substructure means. A tagger or a topic fit must not
#: mix jets that differ in them.
DEFINITION = (
    "level",
    "constituents",
    "radius",
    "constituent_pt",
    "constituent_eta",
    "tracks",
    "z_cut",
    "beta",
)


def _open_ended(window: Any) -> Any:
    if isinstance(window, int | float):
        return (window, math.inf)
    if isinstance(window, list | tuple) and list(window[1:]) in ([], [None]) and window:
        return (window[0], math.inf)
    return window


class Shift(Settings):
    """A change to the inputs, for a systematic uncertainty."""

    energy_scale: Positive = 1.0
    """A factor on the momentum of every particle that passes the constituent cuts."""
    track_loss: Annotated[float, pydantic.Field(ge=0, lt=1)] = 0.0
    """The chance that a charged particle is lost."""


ShiftName = Annotated[str, pydantic.Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]


class JetSettings(Settings):
    """How jets are built and selected. Momenta are in GeV."""

    selection: Annotated[SelectionName, AnyCase] = "inclusive"
    """Which jets of each event are candidates."""
    pt: Annotated[tuple[NonNegative, float], pydantic.BeforeValidator(_open_ended)] = (50, math.inf)
    """The jet pT window, `[min, max]`; one number is a minimum."""
    eta: Positive = 2.1
    """The largest absolute pseudorapidity of a jet."""
    level: Annotated[Level, AnyCase] | None = None
    """Detector level where the file has it, else particle level."""
    radius: Annotated[float, pydantic.Field(gt=0, le=2)] = 0.4
    """The anti-kT radius."""
    constituent_pt: NonNegative = 1.0
    """Particles at or below this pT are dropped before clustering."""
    constituent_eta: Positive = 2.5
    """Particles at or beyond this absolute pseudorapidity are dropped before clustering."""
    cuts: Cuts = ()
    """Cuts on any column of the jet table, such as `centrality < 10`."""
    tracks: Annotated[Literal["charged", "all"], AnyCase] = "charged"
    """Which constituents enter the jet shape and the fragmentation function."""
    z_cut: Annotated[float, pydantic.Field(ge=0, lt=0.5)] = 0.1
    """Soft drop's momentum-fraction cut."""
    beta: NonNegative = 0.0
    """Soft drop's angular exponent."""
    match_radius: Positive = 0.4
    """The largest ΔR between a jet and the parton that labels it."""
    count_pt: NonNegative = 20.0
    """Jets above this pT count in `n_jets` and can be the event's two leading jets."""
    photon_fraction: Positive = 0.8
    """`photonjet` and `zjet` drop a jet in which one photon carries more than this share."""
    met: NonNegative = 100.0
    """`monojet` needs more missing transverse momentum than this."""
    resonance_pt: NonNegative = 220.0
    """`resonance` needs a leading jet above this pT (185 for a 450 GeV Z′)."""
    resonance_ystar: Positive = 0.6
    """`resonance` needs half the jets' rapidity gap below this (0.3 for a 450 GeV Z′)."""
    shifts: dict[ShiftName, Shift] = {}
    """Jets are built again under each, as in `jes_up: {energy_scale: 1.02}`."""

    @pydantic.model_validator(mode="after")
    def _rising_window(self) -> Self:
        if not self.pt[0] < self.pt[1]:
            raise ValueError(f"pt: the minimum {self.pt[0]:g} is not below {self.pt[1]:g}")
        return self

    def definition(self, level: str | None, constituents: str | None) -> dict[str, Any]:
        """The values of `DEFINITION`, for input of that level and kind of constituent."""
        known = self.model_dump(mode="json") | {"level": level, "constituents": constituents}
        return {key: known[key] for key in DEFINITION}


def definition_differences(first: dict[str, Any], second: dict[str, Any]) -> list[str]:
    """Where two recorded jet definitions disagree. What either does not know is not compared."""
    return [
        f"{key} {first[key]} against {second[key]}"
        for key in DEFINITION
        if None not in (first.get(key), second.get(key)) and first[key] != second[key]
    ]
