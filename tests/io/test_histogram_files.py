import json

import hist
import numpy as np
import pytest
import uhi.io.json
import uproot
from hypothesis import given, settings
from hypothesis import strategies as st

import qganalysis as qg

EDGES, VALUES, ERRORS = [-0.5, 0.5, 1.5, 2.5], [1250.5, 20.25, 3], [35.5, 4.5, 1.75]
LAYOUTS = {
    "columns": (
        "low,high,dijet,dijet_error\n-0.5,0.5,1250.5,35.5\n0.5,1.5,20.25,4.5\n1.5,2.5,3,1.75\n"
    ),
    "long": "dijet,0,0.5,1250.5,35.5\nother,0,0.5,1,1\ndijet,1,0.5,20.25,4.5\ndijet,2,0.5,3,1.75\n",
    "rows": "dijet,1250.5,20.25,3,\ndijet_error,35.5,4.5,1.75,\n",
}
AS_SAVED = {
    "clean": lambda t: t,
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs": lambda t: t.replace(",", "\t"),
    "spaces": lambda t: t.replace(",", "   "),
    "windows": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "old mac": lambda t: t.replace("\n", "\r"),
    "title": lambda t: "Multiplicities, 2024\nPYQUEN at 5.02 TeV,,,\n\n" + t,
    "empty rows": lambda t: t.replace("\n", "\n\n,,,\n"),
    "other names for errors": lambda t: t.replace("dijet_error", "Uncertainty"),
    "numpy's header": lambda t: t.replace("low", "# low"),
    "upper case": str.upper,
    "padded": lambda t: t.replace(",", " , "),
    "quoted with thousands": lambda t: t.replace("1250.5", '"1,250.5"'),
}


def assert_expected(histogram):
    np.testing.assert_allclose(histogram.axes[0].edges, EDGES)
    np.testing.assert_allclose(histogram.values(), VALUES)
    np.testing.assert_allclose(histogram.variances(), np.square(ERRORS))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("saved", AS_SAVED)
def test_csv_as_people_save_it(tmp_path, layout, saved):
    (tmp_path / "h.csv").write_bytes(AS_SAVED[saved](LAYOUTS[layout]).encode())
    assert_expected(qg.read_histogram(f"{tmp_path}/h.csv:dijet"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dijet;1,250;2,500;3\n", "cannot tell the decimal mark"),
        ("dijet,1,,3,4\n", "line 1, column 3: the cell is empty"),
        ("dijet,1,n/a,3,4\n", "expected a number, found 'n/a'"),
        ("dijet,0.1,0.2,0.7\n", "have no errors"),
        ("low,high,dijet\n0,1,5\n2,3,5\n", "line 3: .*does not continue"),
        ("low,high,dijet,Dijet\n0,1,5,5\n", "two columns"),
        ("photonjet,1,2,3\nother,1,2,3\n", "no histogram 'dijet'.*photonjet, other"),
        ("low,high,dijet\n#DIV/0!,1,5\n1,2,5\n", "line 2, column 1"),
        ("n,10,11,12,13\ndijet,5,9,4,1\n", "looks like bin positions"),
        ("nothing here\n", "no histograms found"),
    ],
)
def test_ambiguous_csv_names_the_cause(tmp_path, text, message):
    (tmp_path / "h.csv").write_text(text)
    with pytest.raises(qg.InputError, match=message):
        qg.read_histogram(f"{tmp_path}/h.csv:dijet")


@settings(max_examples=300)
@given(
    st.sampled_from(list(LAYOUTS.values())),
    st.integers(0, 80),
    st.integers(0, 6),
    st.text(',;."\n\t -e0a_#', max_size=4),
)
def test_fuzzed_csv_gives_a_histogram_or_a_message(tmp_path_factory, text, at, removed, added):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text(text[:at] + added + text[at + removed :])
    cause = None
    try:
        assert (np.diff(qg.read_histogram(f"{path}:dijet").axes[0].edges) > 0).all()
    except qg.InputError as error:
        cause = error.__cause__
    assert cause is None, "the parser should name the fault itself"


def test_root_and_uhi_json(tmp_path):
    histogram = hist.Hist(hist.axis.Regular(3, -0.5, 2.5), storage=hist.storage.Weight())
    histogram[...] = np.column_stack([VALUES, np.square(ERRORS)])
    with uproot.recreate(tmp_path / "a:b.root") as file:
        file["folder/dijet"] = histogram
    for name, content in (
        ("one", histogram),
        ("named", {"dijet": histogram, "other": histogram * 2}),
    ):
        (tmp_path / f"{name}.json").write_text(json.dumps(content, default=uhi.io.json.default))
    for address in ("a:b.root:folder/dijet", "a:b.root", "one.json", "named.json:dijet"):
        assert_expected(qg.read_histogram(f"{tmp_path}/{address}"))
