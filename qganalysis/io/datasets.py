"""What users give as input, as named lists of files."""

import glob
import re
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

from qganalysis.errors import InputError
from qganalysis.io.formats import reading
from qganalysis.io.hepmc import is_compressed_hepmc
from qganalysis.io.places import Place, files_below, matching, place
from qganalysis.io.yaml_files import read_yaml
from qganalysis.schema import AnyCase, Settings, one_or_many

_EVENT_SUFFIXES = {".root", ".parquet", ".npz", ".hepmc", ".hepmc2", ".hepmc3"}
_CROSS_SECTION_KEYS = ("cross_section", "xsec", "xs", "crossSection")


def _paths(files: Any) -> list[Any]:
    return [fspath(file) if isinstance(file, PathLike) else file for file in one_or_many(files)]


class Dataset(Settings):
    """Files that share a normalisation."""

    files: Annotated[
        tuple[str, ...], pydantic.BeforeValidator(_paths), pydantic.Field(min_length=1)
    ]
    """Files, folders, globs, or `.txt` files that list them."""
    cross_section: Annotated[float, pydantic.Field(gt=0, allow_inf_nan=False)] | None = None
    """Weights are scaled so that they sum to this before any cut, in any one unit."""
    sum_weights: Annotated[float, pydantic.Field(gt=0, allow_inf_nan=False)] | None = None
    """For a skim: the sum of weights of the events before it. NanoAOD has its own."""
    label: Annotated[Literal["quark", "gluon", "signal", "background"], AnyCase] | None = None
    """One label for all its jets: `quark` or `signal` is 1, `gluon` or `background` is 0."""
    tree: str | None = None
    """The tree in its ROOT files."""

    @pydantic.model_validator(mode="wrap")
    @classmethod
    def _from_fileset_entry(cls, entry: Any, validate: Any) -> Any:
        """Take a bare list of files, or an entry of a coffea fileset, as well."""
        if isinstance(entry, cls):
            return entry
        if not isinstance(entry, Mapping):
            return validate({"files": entry})
        entry = dict(entry)
        metadata = entry.pop("metadata", None) or {}
        for key in _CROSS_SECTION_KEYS:
            if metadata.get(key) is not None:
                entry.setdefault("cross_section", metadata[key])
        for key in ("sum_weights", "sumw", "sumOfWeights"):
            if metadata.get(key) is not None:
                entry.setdefault("sum_weights", metadata[key])
        for key in ("form", "compressed_form", "preload"):
            entry.pop(key, None)
        trees = {entry.pop("treename", None)}
        if isinstance(files := entry.get("files"), Mapping):
            trees |= {t.get("object_path") if isinstance(t, Mapping) else t for t in files.values()}
            entry["files"] = list(files)
        if len(trees := trees - {None}) > 1:
            raise ValueError("its files name different trees; make a dataset of each")
        return validate(entry | ({"tree": trees.pop()} if trees else {}))

    def relative_to(self, base: Path) -> "Dataset":
        """The dataset as seen from elsewhere, when its paths start from `base`."""
        return self.model_copy(update={"files": tuple(anchored(f, base) for f in self.files)})

    def expand(self) -> list[str]:
        """Every file, in the order given; the files of a folder or a glob are sorted."""
        return [path for entry in self.files for path in _expand(entry)]


class _Fileset(Settings):
    datasets: dict[str, Dataset]


def anchored(path: str, base: Path) -> str:
    """`path` if it is absolute or a URL, else `path` below `base`."""
    return path if "://" in path else str(base / Path(path).expanduser())


def as_datasets(inputs: Any) -> dict[str, Dataset]:
    """Datasets from paths, a `Dataset`, a coffea fileset, or a JSON or YAML file of one."""
    if isinstance(inputs, Dataset):
        return {"data": inputs}
    if isinstance(inputs, Mapping):
        datasets = _Fileset.parse({"datasets": inputs}).datasets
    elif len(paths := _paths(inputs)) == 1 and str(paths[0]).endswith((".json", ".yaml", ".yml")):
        content = read_yaml(Path(paths[0]))
        if isinstance(content, dict) and "samples" in content:
            raise InputError(f"{paths[0]} is a card, not a fileset. Use `qganalysis run`.")
        listed = _Fileset.parse({"datasets": content}, paths[0]).datasets
        datasets = {name: d.relative_to(Path(paths[0]).parent) for name, d in listed.items()}
    else:
        datasets = {"data": Dataset.parse({"files": paths})}
    if not datasets:
        raise InputError("no datasets were given.")
    without = [name for name, dataset in datasets.items() if dataset.cross_section is None]
    if 0 < len(without) < len(datasets):
        raise InputError(
            f"datasets {', '.join(without)} have no cross section while others do, so their "
            "weights could not be added. Give one for each, or for none."
        )
    return datasets


def _expand(entry: str) -> list[str]:
    given = place(entry)
    path = given.absolute() if isinstance(given, Path) else given
    with reading(entry):
        if path.is_dir():
            found = [str(file) for file in files_below(path).values() if _holds_events(file)]
        elif glob.has_magic(entry) and not path.exists():
            found = matching(path)
        elif entry.endswith(".txt") and isinstance(path, Path) and not _holds_events(path):
            lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
            listed = [anchored(line, path.parent) for line in lines if line and line[0] != "#"]
            if not listed:
                raise InputError("this list names no files.")
            return [file for name in listed for file in _expand(name)]
        else:
            return [str(path)]
        if not found:
            raise InputError("no event files (ROOT, HepMC, Parquet or npz) found there.")
    return sorted(found)


def _holds_events(path: Place) -> bool:
    # A jet table that was written below its own input is not more input.
    if path.name == "histograms.root" or (
        path.parent.name == "jets" and path.name.startswith("part-")
    ):
        return False
    name = re.sub(r"\.(gz|bz2|xz|zst)$", "", path.name.lower())
    if Path(name).suffix in _EVENT_SUFFIXES:
        return True
    if re.search(r"(\.(bak|old|orig|tmp|part)|~)$", name):
        return False
    with path.open("rb") as file:
        head = file.read(256)
    return head.startswith(b"root\0") or b"HepMC::" in head or is_compressed_hepmc(head, str(path))
