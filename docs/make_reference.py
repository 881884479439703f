"""Write reference.md from the code: every key of the card, every observable and every function.

python docs/make_reference.py
"""

import inspect
import sys
from pathlib import Path

import qganalysis as qg
from qganalysis import plotting
from qganalysis.execution.settings import ClusterSettings
from qganalysis.io.datasets import Dataset
from qganalysis.io.settings import Collection, InputSettings
from qganalysis.jets.observables import BUILTIN
from qganalysis.jets.settings import JetSettings, Shift
from qganalysis.simulation.settings import GenerationSettings
from qganalysis.taggers.matrix import Matrix
from qganalysis.taggers.metrics import Performance
from qganalysis.taggers.tagger import Tagger
from qganalysis.taggers.training import Training
from qganalysis.topics.calibration import Calibration
from qganalysis.topics.kappas import Interval
from qganalysis.topics.result import Distributions, TopicResult
from qganalysis.topics.spectrum import Spectrum
from qganalysis.workflow import card, topic_settings
from qganalysis.workflow.topic_files import StoredTopics

RESULTS = (
    qg.JetTable,
    Training,
    Tagger,
    Performance,
    Matrix,
    TopicResult,
    StoredTopics,
    Interval,
    Distributions,
    Spectrum,
    Calibration,
)

#: Each section's settings, and those whose keys it has besides.
SECTIONS = {
    "The card": (card.Card, None),
    "`jets`": (JetSettings, None),
    "`jets.shifts.NAME`": (Shift, None),
    "`samples.NAME`": (card.Sample, JetSettings),
    "`samples.NAME.datasets.NAME`": (Dataset, None),
    "`samples.NAME.input`": (InputSettings, None),
    "`input.particles` and `input.truth`": (Collection, None),
    "`taggers.NAME`": (card.TaggerEntry, None),
    "`topics.NAME`": (card.TopicEntry, None),
    "`topics.NAME.demix.NAME`": (topic_settings.Distribution, None),
    "`topics.NAME.learn`": (topic_settings.Learning, card.TaggerEntry),
    "`calibrations.NAME`": (card.CalibrationEntry, card.TopicEntry),
    "`modifications.NAME`": (card.ModificationEntry, None),
    "`cluster`": (ClusterSettings, None),
    "Settings of `generate`": (GenerationSettings, None),
}


def cell(text):
    return " ".join(text.split()).replace("|", r"\|")


def settings_table(model, base):
    yield "| Key | Default | Meaning |\n|---|---|---|"
    for name, field in model.model_fields.items():
        inherited = base and base.model_fields.get(name)
        if not inherited or inherited.description != field.description:
            default = "required" if field.is_required() else field.default
            shown = (
                ""
                if default in (None, (), {}, "") or hasattr(default, "model_dump")
                else f"`{default}`"
            )
            yield f"| `{name}` | {shown} | {cell(field.description)} |"


def lines():
    yield "# Reference\n\nMade from the code by `python docs/make_reference.py`."
    yield (
        "Each key is also a keyword of the stage's Python function, "
        "and `--set KEY=VALUE` of its command.\n"
    )
    for title, (model, base) in SECTIONS.items():
        also = next(
            (f" It also takes the keys of {t}." for t, (m, _) in SECTIONS.items() if m is base), ""
        )
        yield f"## {title}\n\n{inspect.cleandoc(model.__doc__)}{also}\n"
        yield from settings_table(model, base)
        yield ""
    yield "## Observables\n\nz is pT / Σ pT over the constituents, and ΔR is in (η, φ).\n"
    yield "| Name | Kind | Definition |\n|---|---|---|"
    for observable in BUILTIN:
        text = observable.kernel.__doc__ if observable.kernel else "Of the jet's four-momentum."
        yield f"| `{observable.name}` | {observable.kind} | {cell(text)} |"
    yield "\n## Python"
    yield from (entry("qganalysis", name, getattr(qg, name)) for name in qg.__all__)
    yield "\n## Results\n\nWhat those functions return, with the attributes and methods of each.\n"
    yield "| Class | What it is | Has |\n|---|---|---|"
    for result in RESULTS:
        names = [*result.__dataclass_fields__, *vars(result)]
        members = ", ".join(f"`{n}`" for n in dict.fromkeys(names) if not n.startswith("_"))
        yield f"| `{result.__name__}` | {cell(result.__doc__)} | {members} |"
    yield "\n## Figures"
    yield from (entry("plotting", name, getattr(plotting, name)) for name in plotting.__all__)


def entry(module, name, item):
    parameters = [] if "Error" in name else inspect.signature(item).parameters.values()
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    return (
        f"\n### `{name}`\n\n```text\n{module}.{name}{bare if parameters else ''}\n\n"
        f"{inspect.cleandoc(item.__doc__)}\n```"
    )


if __name__ == "__main__":
    text = "\n".join(lines()) + "\n"
    if "--print" in sys.argv:
        sys.stdout.write(text)
    else:
        Path(__file__).with_name("reference.md").write_text(text, encoding="utf-8")
