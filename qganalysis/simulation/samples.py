"""The samples that `generate` knows, as generator settings for a jet pT range."""

from dataclasses import dataclass
from typing import Literal

from qganalysis.jets.settings import SelectionName
from qganalysis.jets.truth import GLUON, QUARK


@dataclass(frozen=True)
class Sample:
    selection: SelectionName
    #: Pythia 8 settings, and Sherpa 2's processes where it can make the sample.
    pythia: tuple[str, ...]
    sherpa: tuple[str, ...] = ()
    #: Pure samples are labelled by their process, the others by matching jets to partons.
    label: int | None = None
    #: A resonance takes no cut on the hard process's pT.
    resonance: Literal[450, 750] | None = None


_NEUTRINOS = ("23:onMode = off", "23:onIfAny = 12 14 16")


def _z_prime(mass: Literal[450, 750]) -> Sample:
    couplings = dict.fromkeys(("vd", "vu", "ve", "ae", "vnue", "anue"), 0.0)
    # Pythia's vertex is g / (4 cos θW) (v − a γ5), so an axial coupling of 0.1 is a = 0.54.
    couplings |= {"ad": 0.54, "au": 0.54}
    settings = ["NewGaugeBoson:ffbar2gmZZprime = on", "Zprime:gmZmode = 3", f"32:m0 = {mass}"]
    settings += [f"Zprime:{name} = {value}" for name, value in couplings.items()]
    settings += ["32:onMode = off", "32:onIfAny = 1 2 3 4 5"]
    return Sample("resonance", tuple(settings), resonance=mass)


def _on(group: str, *processes: str) -> tuple[str, ...]:
    return tuple(f"{group}:{process} = on" for process in processes)


SAMPLES = {
    "quark": Sample(
        "dijet",
        (*_on("HardQCD", "gg2qqbar", "qqbar2qqbarNew", "qq2qq"), "HardQCD:nQuarkNew = 5"),
        ("21 21 -> 94 94", "94 94 -> 94 94"),
        QUARK,
    ),
    "gluon": Sample(
        "dijet", _on("HardQCD", "gg2gg", "qqbar2gg"), ("21 21 -> 21 21", "94 94 -> 21 21"), GLUON
    ),
    "dijet": Sample("dijet", _on("HardQCD", "all"), ("93 93 -> 93 93",)),
    "photonjet": Sample("photonjet", _on("PromptPhoton", "qg2qgamma", "qqbar2ggamma")),
    # The Higgs boson decays to neutrinos, since Delphes would see a stable one. Pythia takes the
    # production rate from the gg channel, so that stays, closed and 0.1% of the width.
    "hinv": Sample(
        "monojet",
        (
            *_on("HiggsSM", "gg2Hg(l:t)", "qg2Hq(l:t)", "qqbar2Hg(l:t)"),
            *("25:m0 = 125", "25:oneChannel = 0 1. 0 21 21", "25:addChannel = 1 100. 100 12 -12"),
        ),
    ),
    "znunu": Sample(
        "monojet",
        (*_on("WeakBosonAndParton", "qqbar2gmZg", "qg2gmZq"), "WeakZ0:gmZmode = 2", *_NEUTRINOS),
    ),
    "zprime450": _z_prime(450),
    "zprime750": _z_prime(750),
}


def pythia_card(sample: Sample, energy: float, parton_pt: float, mpi: bool) -> str:
    lines = [f"Beams:eCM = {energy}", f"PartonLevel:MPI = {'on' if mpi else 'off'}", *sample.pythia]
    lines += [] if sample.resonance else [f"PhaseSpace:pTHatMin = {parton_pt}"]
    return "\n".join(lines) + "\n"


def sherpa_card(sample: Sample, energy: float, parton_pt: float, mpi: bool) -> str:
    processes = "".join(f"  Process {p};\n  Order (*,0);\n  End process;\n" for p in sample.sherpa)
    return f"""(run){{
  BEAM_1 2212; BEAM_ENERGY_1 {energy / 2};
  BEAM_2 2212; BEAM_ENERGY_2 {energy / 2};
  MI_HANDLER {"Amisic" if mpi else "None"};
  ME_SIGNAL_GENERATOR Comix;
  EVENT_GENERATION_MODE Unweighted;
  SCALES VAR{{H_T2/4}};
}}(run)
(processes){{
{processes}}}(processes)
(selector){{
  NJetFinder 2 {parton_pt} 0. 0.4 -1 10.;
}}(selector)
"""
