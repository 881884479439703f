"""The command line: parsing, progress and exit codes only."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import qganalysis as qg
from qganalysis.errors import InputError, UntrustworthyError
from qganalysis.execution.runtime import collect_less_often

app = typer.Typer(
    help="Quark and gluon jets: from events to jet tables, taggers and topic fits.\n\n"
    "Exit status: 0 done; 2 bad input or settings; "
    "3 the input cannot support a trustworthy result.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

Output = Annotated[str, Option("--output", "-o", metavar="DIR", help="The folder or URL to write.")]
Workers = Annotated[int | None, Option(help="Local processes. [default: one a core]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Seed = Annotated[int | None, Option(help="The same seed gives the same result. [default: 0]")]
Cuts = Annotated[list[str] | None, Option("--cut", help="Such as 'abs(eta) < 1'. Repeatable.")]
Style = Annotated[str | None, Option(help="Figures: default, atlas, cms, alice or lhcb.")]
Pt = Annotated[
    tuple[float, float] | None,
    Option(metavar="MIN MAX", help="Jet pT window in GeV; MAX may be inf."),
]
Eta = Annotated[float | None, Option(metavar="MAX", help="Largest jet |eta|. [default: 2.1]")]
Radius = Annotated[float | None, Option(help="Anti-kT radius. [default: 0.4]")]
ConstituentPt = Annotated[float | None, Option(metavar="MIN", help="In GeV. [default: 1]")]
Selection = Annotated[
    str | None,
    Option(help="inclusive, dijet, forward, central, photonjet, zjet, monojet or resonance."),
]
Model = Annotated[
    str | None, Option(help="bdt, xgboost, lola, pairnet, lda or mlp. [default: xgboost]")
]
Bins = Annotated[str | None, Option(metavar="COLUMN:EDGES", help="Such as pt:200,220,260.")]
More = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="Any other setting of the card, such as z_cut=0.2. Repeatable.",
    ),
]


def _given(values: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave, as keyword arguments; the rest keep the stage's defaults."""
    options = {key: value for key, value in values.items() if value is not None and value != []}
    if "bins" in options:
        column, colon, edges = options["bins"].partition(":")
        try:
            options["bins"] = (column, [float(edge) for edge in edges.split(",")])
        except ValueError:
            raise InputError(
                f"--bins {column}{colon}{edges}: write COLUMN:EDGES, such as pt:200,220,260."
            ) from None
    for setting in options.pop("more", ()):
        from qganalysis.io.yaml_files import parse_yaml

        path, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting}: write KEY=VALUE.")
        *sections, key = path.strip().replace("-", "_").split(".")
        target = options
        for section in sections:
            if isinstance(target.get(section), list):
                target[section] = {name: {} for name in target[section]}
            target = target.setdefault(section, {})
            if not isinstance(target, dict):
                raise InputError(f"--set {path}: {section} already has a value.")
        target[key] = parse_yaml(text, f"--set {path}")
    return options


def _version(asked: bool) -> None:
    if asked:
        print(qg.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(output: Output = "demo-output", workers: Workers = None) -> None:
    """Run the whole chain on the events that ship with the package."""
    print(f"Report: {qg.demo(**_given(locals()))}")


@app.command()
def run(
    card: Annotated[Path, Argument(help="A YAML card.")],
    output: Output,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run every stage of a card, and write report.html."""
    print(f"Report: {qg.run(**_given(locals()))}")


@app.command()
def inspect(
    files: Annotated[list[str], Argument(help="Event files, folders or globs.")], more: More = None
) -> None:
    """Say what event files hold, and print a card for them."""
    options = _given({"more": more})
    print(qg.inspect(files, input=options.pop("input", {}) | options))


@app.command()
def process(
    inputs: Annotated[
        list[str], Argument(help="Event files, folders, globs, lists, or a fileset.")
    ],
    output: Output,
    selection: Selection = None,
    pt: Pt = None,
    eta: Eta = None,
    level: Annotated[
        str | None, Option(help="detector or particle. [default: detector, if there]")
    ] = None,
    radius: Radius = None,
    constituent_pt: ConstituentPt = None,
    constituent_eta: Annotated[float | None, Option(metavar="MAX", help="[default: 2.5]")] = None,
    cuts: Cuts = None,
    label: Annotated[
        str | None, Option(help="Label every jet: quark, gluon, signal or background.")
    ] = None,
    cross_section: Annotated[float | None, Option(help="Scale the weights to sum to this.")] = None,
    max_events: Annotated[int | None, Option(help="Read only the first events.")] = None,
    skip_bad_files: Annotated[
        bool, Option("--skip-bad-files", help="List bad files and go on.")
    ] = False,
    chunk_size: Annotated[
        int | None, Option(help="Events a chunk. [default: by their size]")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    more: More = None,
) -> None:
    """Build jets from events. By default: the inclusive selection, pT > 50 GeV."""
    options = _given(locals())
    if options.keys() & {"observables", "particle_function"}:
        from qganalysis.schema import one_or_many
        from qganalysis.workflow.card import load_object

        options["observables"] = [
            load_object(a, Path()) for a in one_or_many(options.get("observables", ()))
        ]
        if address := options.get("particle_function"):
            options["particle_function"] = load_object(address, Path())
    print(qg.process(**options))


@app.command()
def train(
    tables: Annotated[list[str], Argument(help="Folders that `process` wrote.")],
    output: Output,
    model: Model = None,
    seed: Seed = None,
    features: Annotated[
        list[str] | None,
        Option("--feature", help="An input, or the set full or reduced. Repeatable."),
    ] = None,
    classes: Annotated[
        str | None, Option(help="labels, or samples: the first folder against the rest.")
    ] = None,
    signal: Annotated[str | None, Option(help="quark or gluon. [default: quark]")] = None,
    reweight: Annotated[
        bool, Option("--reweight", help="Equalise the pT and eta spectra.")
    ] = False,
    cuts: Cuts = None,
    epochs: Annotated[
        int | None, Option(help="For networks. [default: by the number of jets]")
    ] = None,
    preset: Annotated[str | None, Option(help="For lola: fast or paper.")] = None,
    style: Style = None,
    more: More = None,
) -> None:
    """Train a tagger, and test it on held-out events."""
    print(qg.train(**_given(locals())))


@app.command()
def score(
    tagger: Annotated[str, Argument(metavar="MODEL", help="A folder that `train` wrote.")],
    table: Annotated[str, Argument(metavar="DIR", help="A folder that `process` wrote.")],
    output: Output,
    name: Annotated[str, Option(help="The new column.")] = "score",
    allow_mismatch: Annotated[
        bool, Option("--allow-mismatch", help="Score jets built with other settings.")
    ] = False,
) -> None:
    """Add a tagger's score to a jet table."""
    print(qg.score(**locals()))


@app.command()
def matrix(
    samples: Annotated[
        list[str], Argument(help="Folders, or for each sample NAME=FOLDER[,FOLDER...].")
    ],
    output: Output,
    bins: Bins = None,
    model: Model = None,
    seed: Seed = None,
    cuts: Cuts = None,
    style: Style = None,
    more: More = None,
) -> None:
    """Train on each sample or slice, and test on every one."""
    options = _given(locals())
    if all("=" in sample for sample in samples):
        options["samples"] = {s.partition("=")[0]: s.partition("=")[2].split(",") for s in samples}
    print(qg.transfer_matrix(**options))


@app.command()
def topics(
    a: Annotated[
        str, Argument(help="The quark-enriched sample: a `process` folder, or FILE:NAME.")
    ],
    b: Annotated[str, Argument(help="The other sample.")],
    output: Output,
    observable: Annotated[str | None, Option(help="A column, or cwola. [default: n_pf]")] = None,
    method: Annotated[
        str | None, Option(help="ratio, skewnormal or anchor. [default: ratio]")
    ] = None,
    range: Annotated[
        tuple[float, float] | None, Option(metavar="MIN MAX", help="Where to seek kappa.")
    ] = None,
    seed: Seed = None,
    cross_checks: Annotated[
        list[str] | None, Option("--cross-check", help="Another method to run. Repeatable.")
    ] = None,
    demix: Annotated[
        list[str] | None, Option(help="A column or histogram to demix. Repeatable.")
    ] = None,
    names: Annotated[
        tuple[str, str] | None, Option(metavar="A B", help="What to call the samples.")
    ] = None,
    label: Annotated[str | None, Option(help="The observable's axis label.")] = None,
    bins: Bins = None,
    cuts: Cuts = None,
    kind: Annotated[str | None, Option(help="For histograms: counting, learned or colour.")] = None,
    reducibility: Annotated[
        list[str] | None, Option(help="Labelled simulation: a folder, or twice FILE:NAME.")
    ] = None,
    components: Annotated[int | None, Option(help="For skewnormal. [default: 4]")] = None,
    schedule: Annotated[str | None, Option(help="For skewnormal: converge or thesis.")] = None,
    max_steps: Annotated[int | None, Option(help="Give up sampling after this many steps.")] = None,
    style: Style = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    more: More = None,
) -> None:
    """Fit quark and gluon fractions to two mixed samples, without labels."""
    print(qg.fit_topics(**_given(locals())))


@app.command()
def calibrate(
    a: Annotated[str, Argument(help="The quark-enriched sample: a folder that `score` wrote.")],
    b: Annotated[str, Argument(help="The other sample.")],
    output: Output,
    simulation: Annotated[
        tuple[str, str] | None,
        Option(metavar="A B", help="The same in simulation, for scale factors."),
    ] = None,
    tagger: Annotated[str | None, Option(help="The column to calibrate. [default: score]")] = None,
    observable: Annotated[
        str | None, Option(help="To fit. [default: a score itself, else n_pf]")
    ] = None,
    bins: Bins = None,
    cuts: Cuts = None,
    seed: Seed = None,
    style: Style = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    more: More = None,
) -> None:
    """Measure a tagger's efficiencies and ROC curve on two mixed samples, without labels."""
    print(qg.calibrate(**_given(locals())))


@app.command()
def generate(
    sample: Annotated[
        str,
        Argument(
            help="quark, gluon, dijet, photonjet, hinv, znunu, zprime450, zprime750 or custom."
        ),
    ],
    output: Output,
    events: Annotated[int, Option(help="How many to generate, before any selection.")],
    seed: Seed = None,
    pt: Pt = None,
    eta: Eta = None,
    generator: Annotated[str | None, Option(help="pythia or sherpa. [default: pythia]")] = None,
    generator_card: Annotated[Path | None, Option(help="Your own Pythia or Sherpa card.")] = None,
    detector: Annotated[str | None, Option(help="atlas, cms, or your own Delphes card.")] = None,
    level: Annotated[str | None, Option(help="detector or particle. [default: both]")] = None,
    selection: Selection = None,
    radius: Radius = None,
    constituent_pt: ConstituentPt = None,
    keep_events: Annotated[
        bool, Option("--keep-events", help="Keep Delphes's ROOT files.")
    ] = False,
    reuse: Annotated[
        bool, Option("--reuse", help="Keep a finished sample that has these settings.")
    ] = False,
    workers: Workers = None,
    more: More = None,
) -> None:
    """Generate events with Pythia 8 or Sherpa, and Delphes. By default: jets at 200-220 GeV."""
    print(*qg.generate(**_given(locals())).values(), sep="\n")


@app.command()
def export(
    folder: Annotated[Path, Argument(help="A folder that `train` or `topics` wrote.")],
    output: Annotated[Path, Option("--output", "-o", help="The ONNX file, or the HEPData folder.")],
) -> None:
    """Export a tagger to ONNX, or a topic analysis to HEPData."""
    if (folder / "topics.json").exists():
        print(f"Wrote {qg.export_hepdata(folder, output)}")
    else:
        qg.load_tagger(folder).export_onnx(output)
        print(f"Wrote {output}")


def main() -> None:
    collect_less_often()
    log = logging.getLogger("qganalysis")
    log.addHandler(logging.StreamHandler(sys.stdout))
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app()
    except (InputError, UntrustworthyError) as error:
        is_input = isinstance(error, InputError)
        print(f"{'Error' if is_input else 'No trustworthy result'}: {error}", file=sys.stderr)
        # A library that fails again while closing a lost connection has nothing to add.
        sys.excepthook = lambda *_: None
        sys.exit(2 if is_input else 3)
