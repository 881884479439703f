"""ROOT files: a TTree or an RNTuple of events or jets."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
import uproot

from qganalysis.errors import InputError, unknown_name
from qganalysis.io.mapped import Column, branches_used, read_mapped
from qganalysis.io.ntuple import layout_of
from qganalysis.io.places import place
from qganalysis.io.settings import InputSettings
from qganalysis.io.source import Source
from qganalysis.jets.events import Events
from qganalysis.jets.particles import offsets_of
from qganalysis.jets.settings import Level

# libdeflate halves the time to read Delphes files. uproot documents `ZLIB.library` for this, but
# its reader looks the setting up on that class's base.
uproot.compression._DecompressZLIB.library = "deflate"


def recognises(head: bytes) -> bool:
    return head.startswith(b"root")


def header_identity(path: str) -> str:
    """The file's UUID, from its header alone, which also shows whether it is truncated."""
    with _open(path) as file:
        return _checked_identity(file)


def _checked_identity(file: Any) -> str:
    if file.file.source.num_bytes < file.file.fEND:
        raise InputError(
            f"the file is truncated: it has {file.file.source.num_bytes:,} of its "
            f"{file.file.fEND:,} bytes. Copy or make it again."
        )
    return str(file.file.uuid.hex)


def open_source(path: str, settings: InputSettings, level: Level | None) -> Source:
    with _open(path) as file:
        identity, name = _checked_identity(file), _tree_name(file, settings.tree)
        runs = file.get("Runs", {})
        skimmed_from = (
            float(np.sum(runs["genEventSumw"].array())) if "genEventSumw" in runs else None
        )
    version = str(place(path).stat().st_mtime_ns)
    tree, branches = _tree(path, name, identity, version)
    if not tree.num_entries:
        raise InputError(
            f"the tree {name!r} has no events. Check the log of the program that wrote it: "
            "Delphes writes an empty tree when given the wrong HepMC reader."
        )
    lists = _Lists(branches)
    layout = layout_of(branches, lists, settings, level)
    used = branches_used(layout.settings, branches)
    if isinstance(tree, uproot.TTree):
        size = sum(branches[branch].uncompressed_bytes for branch in used)
    else:
        size = 4 * tree.file.source.num_bytes * len(used) / len(branches)
    read = partial(_read, (path, name, identity, version), layout.settings)
    return Source(
        path,
        identity,
        layout,
        read,
        tree.num_entries,
        size / tree.num_entries,
        tuple(branches),
        sum_weights=skimmed_from if layout.settings.weight == "genWeight" else None,
    )


def _open(path: str) -> Any:
    # As a mapping, so that a colon in the path is not taken for the start of an object's name.
    return uproot.open({path: None}, array_cache=None, object_cache=None)


def _tree_name(file: Any, asked: str | None) -> str:
    classes = file.classnames(cycle=False)
    trees = [name for name, kind in classes.items() if kind in ("TTree", "ROOT::RNTuple")]
    if asked is not None:
        if asked not in trees:
            raise unknown_name("tree", asked, trees)
        return asked
    if not trees:
        histograms = any(kind.startswith("TH") for kind in classes.values())
        raise InputError(
            f"the file has no tree of events; it holds {', '.join(classes) or 'nothing'}. "
            + "To fit histograms, give them to `topics` as FILE:NAME. For events: " * histograms
            + "Check that the program that wrote it finished."
        )
    for usual in ("Delphes", "Events"):
        if usual in trees:
            return usual
    if len(trees) > 1:
        raise InputError(f"several trees: {', '.join(trees)}. Choose one with `input.tree`.")
    return str(trees[0])


@lru_cache(maxsize=1)
def _tree(path: str, name: str, identity: str, version: str) -> tuple[Any, dict[str, Any]]:
    """The tree and its leaf branches. Unpacking a Delphes tree costs as much as 500 events."""
    file = _open(path)
    if file.file.uuid.hex != identity:
        raise InputError("the file was replaced while it was being read. Run again.")
    tree = file[name]
    if not isinstance(tree, uproot.TTree):
        return tree, {field: tree[field] for field in tree.keys(filter_name="[!_]*")}
    branches: dict[str, Any] = {}
    for branch in tree.itervalues(recursive=True):
        if not branch.branches:
            branches.setdefault(branch.name, branch)
    return tree, branches


class _Lists:
    """The names of the branches that hold lists, worked out only if someone asks."""

    def __init__(self, branches: dict[str, Any]):
        self.branches = branches

    def __contains__(self, name: object) -> bool:
        return any(mark in self.branches[str(name)].typename for mark in ("[", "vector", "RVec"))

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.branches if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _read(
    key: tuple[str, str, str, str], settings: InputSettings, start: int, stop: int | None
) -> Iterator[Events]:
    tree, branches = _tree(*key)
    stop = tree.num_entries if stop is None else min(stop, tree.num_entries)
    yield read_mapped(
        lambda name: _column(branches[name], start, stop), settings, key[2], np.arange(start, stop)
    )


def _column(branch: Any, start: int, stop: int) -> Column:
    form: Any = getattr(branch, "interpretation", None)
    plain = isinstance(form, uproot.AsJagged) and type(form.content) is uproot.AsDtype
    # Over a network, uproot's own way of asking for all baskets at once is worth more.
    remote = plain and "://" in branch.file.file_path
    if remote or not plain or form.header_bytes or form.content.from_dtype.kind not in "iuf":
        return Column.of(branch.array(entry_start=start, entry_stop=stop), branch.name)
    # Views of the baskets, left in the file's byte order: most of a generator record is never
    # looked at, and converting it all would double the cost of reading.
    dtype = form.content.from_dtype
    counts, values = [], []
    edges = branch.entry_offsets
    for number in range(np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, stop)):
        basket = branch.basket(number)
        if basket.byte_offsets is None:
            return Column.of(branch.array(entry_start=start, entry_stop=stop), branch.name)
        bounds = basket.byte_offsets[max(start - edges[number], 0) : stop - edges[number] + 1]
        counts.append(np.diff(bounds) // dtype.itemsize)
        values.append(basket.data[bounds[0] : bounds[-1]])
    return Column(offsets_of(np.concatenate(counts)), np.concatenate(values).view(dtype))
