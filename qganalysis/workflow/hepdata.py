"""A HEPData submission from a topic analysis."""

import io
from contextlib import chdir, redirect_stdout
from os import PathLike
from typing import Any

import numpy as np

from qganalysis.errors import require_extra
from qganalysis.io.folder import output_folder
from qganalysis.io.places import Location, Place, place
from qganalysis.topics.spectrum import Spectrum
from qganalysis.workflow.topic_files import read_topics


def export_hepdata(topics: str | PathLike[str], output: Location) -> Place:
    """Write a validated submission from a `topics` folder, and return the archive to upload.

    It has a table of κ and the fractions, and for each distribution both topics and their
    covariances. Add the reaction and energy keywords of your measurement before uploading.
    """
    require_extra("hepdata_lib", "hepdata")
    with redirect_stdout(io.StringIO()):  # It announces that ROOT is absent, which does not matter.
        import hepdata_lib as hepdata

    stored = read_topics(topics)
    summary = stored.summary
    submission = hepdata.Submission()
    submission.comment = (
        f"Jet topics of {summary['observable']} in {' and '.join(summary['samples'])}."
    )
    submission.add_table(_fractions(hepdata, summary))
    for name, distributions in stored.distributions.items():
        table = _table(
            hepdata, f"Topics of {name}", f"Both topics of {name}, per jet and per unit of {name}."
        )
        table.add_variable(
            _variable(hepdata, name, _bins(distributions.a), independent=True, binned=True)
        )
        submission.add_table(table)
        for number, topic in enumerate((distributions.topic1, distributions.topic2), 1):
            assert topic is not None
            variable = _variable(hepdata, f"Topic {number}", topic.values.tolist())
            error = hepdata.Uncertainty("stat")
            error.values = topic.errors.tolist()
            variable.add_uncertainty(error)
            table.add_variable(variable)
            submission.add_table(_covariance(hepdata, name, number, topic))
    # hepdata_lib leaves its archive in the working folder.
    with (
        output_folder(output, "hepdata", ["submission.tar.gz", "*.yaml"]) as staging,
        chdir(staging),
        redirect_stdout(io.StringIO()),
    ):
        submission.create_files(".", validate=True)
    return place(output) / "submission.tar.gz"


def _table(hepdata: Any, name: str, description: str) -> Any:
    table = hepdata.Table(name.replace("/", "_")[:64])
    table.description, table.location = description, "qganalysis"
    table.keywords["phrases"] = ["Jet Substructure", "Jet Topics"]
    return table


def _variable(
    hepdata: Any, name: str, values: list[Any], independent: bool = False, binned: bool = False
) -> Any:
    return hepdata.Variable(
        name,
        is_independent=independent,
        is_binned=binned,
        values=values,
        zero_uncertainties_warning=False,
    )


def _bins(spectrum: Spectrum) -> list[tuple[float, float]]:
    return list(zip(spectrum.edges[:-1].tolist(), spectrum.edges[1:].tolist(), strict=True))


def _fractions(hepdata: Any, summary: dict[str, Any]) -> Any:
    meaning = "quark" if summary["fraction_meaning"] == "quark" else "topic 1"
    names = {"kappa_ab": "kappa_AB", "kappa_ba": "kappa_BA"}
    for key, sample in zip("ab", summary["samples"], strict=True):
        names[f"fraction_{key}"] = f"{meaning} fraction of {sample}"
        if summary["demixed_into"] != "topics":
            names[f"quark_fraction_{key}"] = f"quark fraction of {sample}"
    rows = [summary[key] for key in names]
    labels = [
        name + " (upper bound only)" * bool(row.get("upper_bound_only"))
        for name, row in zip(names.values(), rows, strict=True)
    ]
    table = _table(hepdata, "Fractions", f"By the {summary['method']} method, with 68% intervals.")
    table.add_variable(_variable(hepdata, "Quantity", labels, independent=True))
    values = _variable(hepdata, "Value", [row["value"] for row in rows])
    error = hepdata.Uncertainty("stat", is_symmetric=False)
    error.values = [tuple(limit - row["value"] for limit in row["interval_68"]) for row in rows]
    values.add_uncertainty(error)
    table.add_variable(values)
    return table


def _covariance(hepdata: Any, name: str, number: int, topic: Spectrum) -> Any:
    table = _table(
        hepdata,
        f"Covariance {number} of {name}",
        f"The covariance between the bins of topic {number} of {name}.",
    )
    filled = np.flatnonzero(topic.errors)
    bins = [_bins(topic)[k] for k in filled]
    table.add_variable(
        _variable(
            hepdata,
            f"{name}, first bin",
            [b for b in bins for _ in bins],
            independent=True,
            binned=True,
        )
    )
    table.add_variable(
        _variable(hepdata, f"{name}, second bin", bins * len(bins), independent=True, binned=True)
    )
    table.add_variable(
        _variable(hepdata, "Covariance", topic.covariance[np.ix_(filled, filled)].ravel().tolist())
    )
    return table
