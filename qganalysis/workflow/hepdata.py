"""A HEPData submission from a topic analysis.

hepdata_lib is not used, since it takes seconds over each covariance; the tests run HEPData's
own validator on what is written here.
"""

import json
import tarfile
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import yaml

from qganalysis.io.folder import output_folder
from qganalysis.io.places import Location, Place, place
from qganalysis.schema import file_name
from qganalysis.topics.result import Distributions
from qganalysis.topics.spectrum import Spectrum
from qganalysis.workflow.topic_files import read_topics

_ARCHIVE = "submission.tar.gz"
_LONGEST_NAME = 64


class _Table(NamedTuple):
    name: str
    description: str
    independent: dict[str, list[Any]]
    dependent: dict[str, list[Any]]


def export_hepdata(topics: Location, output: Location) -> Place:
    """Write a submission from a `topics` folder, and return the archive to upload.

    It has a table of κ and the fractions, and for each distribution both topics and their
    covariances. Add the reaction and energy keywords of your measurement before uploading.
    """
    stored = read_topics(topics)
    summary = stored.summary
    tables = [_fractions(summary)]
    for name, distributions in stored.distributions.items():
        tables += _topics(name, distributions)
    comment = f"Jet topics of {summary['observable']} in {' and '.join(summary['samples'])}."
    index: list[dict[str, Any]] = [{"comment": comment}]
    files = {}
    for table in tables:
        data_file = f"{file_name(table.name.lower().replace(' ', '_'))}.yaml"
        index.append(
            {
                "name": table.name.replace("/", "_")[:_LONGEST_NAME],
                "description": table.description,
                "keywords": [{"name": "phrases", "values": ["Jet Substructure", "Jet Topics"]}],
                "data_file": data_file,
            }
        )
        variables = {
            f"{kind}_variables": [{"header": {"name": n}, "values": v} for n, v in own.items()]
            for kind, own in (("independent", table.independent), ("dependent", table.dependent))
        }
        # JSON is YAML too, and is written ten times faster.
        files[data_file] = json.dumps(variables, ensure_ascii=False)
    files["submission.yaml"] = yaml.safe_dump_all(index, allow_unicode=True, sort_keys=False)
    with (
        output_folder(output, "hepdata", [_ARCHIVE, "*.yaml"]) as staging,
        tarfile.open(staging / _ARCHIVE, "w:gz", compresslevel=3) as archive,
    ):
        for name, text in files.items():
            (staging / name).write_text(text, encoding="utf-8")
            archive.add(staging / name, name)
    return place(output) / _ARCHIVE


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")


def _bins(spectrum: Spectrum, which: Iterable[int]) -> list[dict[str, float]]:
    spans = list(pairwise(spectrum.edges.tolist()))
    return [{"low": spans[k][0], "high": spans[k][1]} for k in which]


def _fractions(summary: dict[str, Any]) -> _Table:
    meaning = "quark" if summary["fraction_meaning"] == "quark" else "topic 1"
    names = {"kappa_ab": "kappa_AB", "kappa_ba": "kappa_BA"}
    for key, sample in zip("ab", summary["samples"], strict=True):
        names[f"fraction_{key}"] = f"{meaning} fraction of {sample}"
        if summary["demixed_into"] != "topics":
            names[f"quark_fraction_{key}"] = f"quark fraction of {sample}"
    labels, values = [], []
    for key, name in names.items():
        row = summary[key]
        minus, plus = (_rounded(limit - row["value"]) for limit in row["interval_68"])
        error = {"label": "stat", "asymerror": {"minus": minus, "plus": plus}}
        labels.append({"value": name + " (upper bound only)" * bool(row.get("upper_bound_only"))})
        values.append({"value": _rounded(row["value"]), "errors": [error]})
    description = f"By the {summary['method']} method, with 68% intervals."
    return _Table("Fractions", description, {"Quantity": labels}, {"Value": values})


def _topics(name: str, distributions: Distributions) -> Iterator[_Table]:
    topics = {k: distributions.present[f"topic{k}"] for k in (1, 2)}
    columns = {
        f"Topic {number}": [
            # HEPData refuses an error of zero, which an empty bin has.
            {"value": _rounded(value)}
            | ({"errors": [{"label": "stat", "symerror": _rounded(error)}]} if error else {})
            for value, error in zip(topic.values, topic.errors, strict=True)
        ]
        for number, topic in topics.items()
    }
    yield _Table(
        f"Topics of {name}",
        f"Both topics of {name}, per jet and per unit of {name}.",
        {name: _bins(topics[1], range(len(topics[1].values)))},
        columns,
    )
    for number, topic in topics.items():
        filled = np.flatnonzero(topic.errors)
        rows, across = (index.ravel() for index in np.meshgrid(filled, filled, indexing="ij"))
        yield _Table(
            f"Covariance {number} of {name}",
            f"The covariance between the bins of topic {number} of {name}.",
            {f"{name}, first bin": _bins(topic, rows), f"{name}, second bin": _bins(topic, across)},
            {"Covariance": [{"value": _rounded(v)} for v in topic.covariance[rows, across]]},
        )
