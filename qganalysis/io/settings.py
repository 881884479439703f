"""How to read an input: which branches hold what, and what to do to the particles."""

from typing import Annotated, Any, Literal, Self

import pydantic

from qganalysis.jets.generators import Generator
from qganalysis.schema import AnyCase, Positive, Settings, one_or_many


class Collection(Settings):
    """The branches of one list of particles. Give `pt`, `eta`, `phi` or `px`, `py`, `pz`."""

    pt: str | None = None
    """Transverse momentum."""
    eta: str | None = None
    """Pseudorapidity."""
    phi: str | None = None
    """Azimuth."""
    px: str | None = None
    """Momentum along x."""
    py: str | None = None
    """Momentum along y."""
    pz: str | None = None
    """Momentum along the beam."""
    mass: str | None = None
    """Mass. Particles with neither `mass` nor `energy` are massless."""
    energy: str | None = None
    """Energy, from which the mass follows."""
    charge: str | int | None = None
    """Charge, or one charge for all. Without it, the charge follows from `pid`."""
    pid: str | int | None = None
    """PDG code, or one code for all."""
    status: str | None = None
    """The generator's status code. Only the visible final state is then clustered."""
    weight: str | None = None
    """A factor on each four-momentum, such as a PUPPI weight."""
    extra: dict[str, str] = {}
    """Further fields for your own function on the particles, as `name: branch`."""

    @pydantic.model_validator(mode="after")
    def _one_basis(self) -> Self:
        given = {name for name in ("pt", "eta", "phi", "px", "py", "pz") if getattr(self, name)}
        if given not in ({"pt", "eta", "phi"}, {"px", "py", "pz"}):
            raise ValueError("give either pt, eta and phi, or px, py and pz")
        if taken := sorted(self.extra.keys() & type(self).model_fields.keys()):
            raise ValueError(f"extra: {taken[0]} is a standard field; choose another name")
        if self.status and not isinstance(self.pid, str):
            raise ValueError("status needs a pid branch too, to tell which particles are visible")
        return self

    @property
    def branches(self) -> dict[str, str]:
        """The branch behind each field that has one."""
        return {name: value for name, value in self if isinstance(value, str)} | self.extra


def _named(names: Any) -> Any:
    if names is None or isinstance(names, dict):
        return names
    return {name: name for name in one_or_many(names)}


_Names = pydantic.BeforeValidator(_named)


class InputSettings(Settings):
    """How to read the files. Delphes, NanoAOD, HepMC and EnergyFlow files need none of this.

    A per-event branch that is a list takes an index, as in `PSWeight[2]`.
    """

    tree: str | None = None
    """The tree or RNTuple in a ROOT file."""
    particles: Annotated[tuple[Collection, ...], pydantic.BeforeValidator(one_or_many)] = ()
    """The collections to cluster."""
    truth: Collection | None = None
    """The generator's record, with `status`; or just the hard partons, without."""
    rows: Annotated[Literal["events", "jets"], AnyCase] = "events"
    """With `jets`, each row is one ready-made jet, and is not clustered again."""
    units: Annotated[Literal["gev", "mev"], AnyCase] = "gev"
    """The unit of momenta, masses and missing ET."""
    weight: str | None = None
    """The nominal event weight: a branch, or the name of a HepMC weight; `null` for none."""
    variations: Annotated[dict[str, str] | None, _Names] = None
    """Weight variations, as `name: branch` or a list. By default, a HepMC file's named weights."""
    relative_variations: bool = False
    """Whether the variations are factors on the nominal weight, as in NanoAOD."""
    label: str | None = None
    """For rows of jets: the branch of truth labels."""
    label_codes: Annotated[Literal["pdg", "quark_is_1"], AnyCase] = "pdg"
    """Whether `label` holds the parton's PDG code, or 1 for quarks and 0 for gluons."""
    event: str | None = None
    """For rows of jets: the event number, so that splits keep an event's jets together."""
    met: str | None = None
    """Missing transverse momentum."""
    columns: Annotated[dict[str, str], _Names] = {}
    """Further per-row values for the jet table, as `name: branch` or a list."""
    generator: Annotated[Generator, AnyCase] | None = None
    """Whose status codes the truth record uses. By default they are recognised."""
    puppi: bool = True
    """Whether to apply PUPPI weights where the file has them."""
    subtract_recoils: bool = True
    """Whether to subtract JEWEL's scattering centres where the file has them."""
    recoil_radius: Positive = 0.5
    """The largest distance over which a scattering centre is subtracted."""

    @pydantic.model_validator(mode="after")
    def _jet_rows(self) -> Self:
        if self.rows == "events" and (self.label or self.event):
            raise ValueError("label and event belong to rows of jets: set `rows: jets`")
        if "nominal" in (self.variations or {}):
            raise ValueError("variations: 'nominal' is the name of the weight itself")
        return self

    @property
    def recoil_limit(self) -> float | None:
        return self.recoil_radius if self.subtract_recoils else None

    def completed(self, **found: Any) -> "InputSettings":
        """These settings, with what a reader `found` in place of whatever the user left out."""
        # Saying `weight: null` asks for no weight.
        given = {key for key in found if getattr(self, key)} | (self.model_fields_set & {"weight"})
        return self.model_copy(update={k: v for k, v in found.items() if k not in given})
