"""Histograms in files: ROOT, UHI JSON and CSV."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import hist
import uproot

from qganalysis.errors import InputError, unknown_name
from qganalysis.io.formats import reading
from qganalysis.io.histogram_csv import read_csv_histograms
from qganalysis.io.places import Place, place


def split_address(address: str) -> tuple[Place, str]:
    """`FILE:NAME` as the file and the name; either may hold colons."""
    cuts = [at for at, character in enumerate(address) if character == ":"]
    if "://" in address:
        cuts = [at for at in cuts if at > address.find("/", address.index("://") + 3)]
    for at in (len(address), *reversed(cuts)):
        if place(address[:at]).is_file():
            return place(address[:at]), address[at + 1 :]
    missing = address[: cuts[-1]] if cuts else address
    raise InputError(f"{missing}: no such file or folder. Give a `process` folder, or FILE:NAME.")


def read_histogram(address: str) -> hist.Hist[Any]:
    """The histogram `FILE:NAME` of a ROOT, UHI JSON or CSV file.

    The name may be left out where the file holds one histogram.
    """
    path, name = split_address(address)
    with path.open("rb") as file:
        head = file.read(64)
    if head.startswith(b"root\0"):
        return read_root_histogram(path, name)
    with reading(str(path)):
        if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            content = json.loads(path.read_bytes(), object_hook=_uhi_hook)
            found = {"": content} if "axes" in content else content
            found = {n: h for n, h in found.items() if isinstance(h, dict) and "axes" in h}
            return hist.Hist(found[_chosen(name, list(found))])
        histograms = read_csv_histograms(path)
        return histograms[_chosen(name, list(histograms))]()


def _uhi_hook(record: dict[str, Any]) -> Any:
    from uhi.io.json import object_hook

    return object_hook(record)


def _chosen(name: str, names: list[str]) -> str:
    if name in names:
        return name
    alike = [known for known in names if known.lower() == name.strip().lower()]
    if len(alike) == 1 or (len(names) == 1 and not (name and names[0])):
        return (alike or names)[0]
    if not name:
        raise InputError(f"name one of its histograms, as FILE:NAME. It has: {', '.join(names)}.")
    raise unknown_name("histogram", name, names)


def read_root_histogram(path: Place, name: str) -> hist.Hist[Any]:
    with reading(str(path)), uproot.open({str(path): None}) as file:
        classes = file.classnames(cycle=False)
        names = [
            key for key, kind in classes.items() if kind.startswith(("TH1", "TH2", "TProfile"))
        ]
        stored = file[_chosen(name, names)]
        if stored.classname.startswith("TProfile"):
            profile = hist.Hist(
                hist.axis.Variable(stored.axis().edges()), storage=hist.storage.Weight()
            )
            profile.view().value, profile.view().variance = stored.values(), stored.errors() ** 2
            return profile
        if not stored.weighted and (stored.values() % 1).any():
            raise InputError(
                f"{stored.name} has contents that are not whole counts, but no errors. "
                "Store it with Sumw2, or with hist.storage.Weight()."
            )
        histogram: hist.Hist[Any] = stored.to_hist()
        return histogram


def write_root_histograms(path: Path, histograms: Mapping[str, Any]) -> None:
    with uproot.recreate(path, initial_directory_bytes=128 * len(histograms) + 256) as file:
        file.update(histograms)
