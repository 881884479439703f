"""The heavy-ion thesis (arXiv:2211.15785), from PYQUEN events or from its own histograms.

    python processors/heavy_ion/study.py --events FOLDER       # pp_dijet.root and three more
    python processors/heavy_ion/study.py --histograms FOLDER   # pt80100.csv and the others

Both only run a card of this folder, and gather its figures and numbers in plots/.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
import yaml

import qganalysis as qg
from qganalysis.plotting import plot_observables
from qganalysis.plotting.style import COLOURS, Album, legend_above, panels
from qganalysis.taggers.settings import FEATURE_SETS

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
OBSERVABLES = {
    "multiplicity": "Multiplicity",
    "lda_supervised": "LDA,\nsupervised",
    "lda_cwola": "LDA,\nCWoLa",
    "cwola": "Network,\nCWoLa",
}


def run_card(name: str, link: str, inputs: Path, work: Path, quick: bool) -> Path:
    """Run a copy of the card that has the user's folder beside it, under the name `link`."""
    work.mkdir(parents=True, exist_ok=True)
    (work / link).unlink(missing_ok=True)
    (work / link).symlink_to(inputs.resolve())
    card = yaml.safe_load((HERE / name).read_text())
    if quick:
        for sample in card.get("samples", {}).values():
            sample["max_events"] = 6000
        for fit in card["topics"].values():
            fit |= {"method": "ratio", "cross_checks": [], "label_check": False}
    (work / name).write_text(yaml.safe_dump(card, sort_keys=False))
    return qg.run(work / name, work / f"from_{link}").parent


def gather(results: Path, output: Path) -> None:
    for section in ("topics", "modifications"):
        for figure in results.glob(f"{section}/*/plots/*.pdf"):
            target = output / section / figure.parent.parent.name / figure.name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(figure, target)


def plot_fraction_comparison(fits: dict, ax=None):
    """Fig. 6.3: each observable's quark fractions, against the labelled ones."""
    figure, axes = panels(ax, 1, 2)
    for panel, system, title in zip(axes, ("pp", "pbpb"), ("pp", "PbPb"), strict=True):
        for sample, name, colour, marker in zip(
            "ab", ("Photon+jet", "Dijet"), COLOURS[2:], "os", strict=False
        ):
            found = [
                fits[f"{system}_{observable}"][f"fraction_{sample}"] for observable in OBSERVABLES
            ]
            values = np.array([f["value"] for f in found])
            errors = np.abs(np.transpose([f["interval_68"] for f in found]) - values)
            panel.errorbar(
                range(len(found)),
                values,
                errors,
                fmt=marker,
                color=colour,
                markersize=7,
                label=name,
            )
            truth = fits[f"{system}_multiplicity"][f"labelled_fraction_{sample}"]["value"]
            panel.axhline(truth, color=colour, linestyle="--", linewidth=1.3, label="Labelled")
        panel.set_xticks(range(len(OBSERVABLES)), OBSERVABLES.values())
        panel.tick_params(axis="x", which="minor", length=0)
        panel.set(
            ylabel=f"Quark fraction in {title}", ylim=(0, 1.02), xlim=(-0.5, len(OBSERVABLES) - 0.5)
        )
        legend_above(panel)
    return figure


def table_of(fits: dict) -> str:
    lines = [
        "| Fit | κ_AB | κ_BA | Bias of f(γ+jet) | Bias of f(dijet) | From sample "
        "dependence | From unmatched jets |",
        "|---|---|---|---|---|---|---|",
    ]
    for name, whole in fits.items():
        for method, fit in {whole["method"]: whole, **whole["cross_checks"]}.items():
            if fit["converged"]:
                cells = [
                    f"{fit[k]['value']:.3f} ± {fit[k]['error']:.3f}"
                    for k in ("kappa_ab", "kappa_ba")
                ]
                for sample in "ab":
                    found, truth = fit[f"fraction_{sample}"], whole[f"labelled_fraction_{sample}"]
                    cells.append(f"{found['value'] - truth['value']:+.3f} ± {found['error']:.3f}")
                check = fit.get("label_check") or {}
                for cause in ("sample_dependence", "unmatched_jets"):
                    shifts = check.get(f"shift_from_{cause}", ())
                    cells.append(
                        ", ".join(f"{shift:+.3f}" for shift in shifts if shift is not None)
                    )
                lines.append(f"| {name}, {method} | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("--events", type=Path)
    given.add_argument("--histograms", type=Path)
    parser.add_argument("--work", type=Path, default=ROOT / "work" / "heavy_ion")
    parser.add_argument("--plots", type=Path, default=ROOT / "plots")
    parser.add_argument("--quick", action="store_true", help="few events, for the tests")
    options = parser.parse_args()
    if options.events:
        results = run_card("card.yaml", "events", options.events, options.work, options.quick)
        output = options.plots / "heavy_ion"
    else:
        results = run_card(
            "published_histograms.yaml",
            "histograms",
            options.histograms,
            options.work,
            options.quick,
        )
        output = options.plots / "heavy_ion_published"
    gather(results, output)
    fits = {
        path.parent.name: json.loads(path.read_text())
        for path in sorted(results.glob("topics/*/topics.json"))
    }
    (output / "biases.md").write_text(table_of(fits), encoding="utf-8")
    print(table_of(fits))
    if options.events:
        album, names = Album(output), FEATURE_SETS["multiplicities"]
        album.add("fig6_3_fractions", plot_fraction_comparison, fits)
        dijets = qg.JetTable.open(results / "samples" / "pp_dijet")
        histograms = {
            f"pp {label}s": [dijets.histogram(f"{name}_{label}") for name in names]
            for label in ("quark", "gluon")
        }
        labels = [dijets.summary["observables"][name]["label"] for name in names]
        album.add("fig5_1_multiplicities", plot_observables, histograms, labels)


if __name__ == "__main__":
    main()
