import bz2
import gzip
import lzma
import math
import re

import numpy as np
import pyhepmc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qganalysis as qg
from qganalysis.io import hepmc_lines
from qganalysis.io.formats import open_source, read_events
from qganalysis.io.hepmc_stream import batches, decompressed
from qganalysis.io.settings import InputSettings

FILES = [
    "sherpa_gluon.hepmc.gz",
    "many_weights.hepmc",
    "pythia_hepmc3.hepmc.zst",
    "no_footer.data",
    "jewel_pp_dijet.hepmc.gz",
]


def text_of(path):
    with decompressed(str(path)) as stream:
        return stream.read()


def with_pyhepmc(text, folder):
    (folder / "plain.hepmc").write_bytes(re.sub(rb" +", b" ", text))
    with pyhepmc.open(folder / "plain.hepmc") as file:
        return list(file)


def rows(path, **options):
    return np.concatenate([batch.particles for batch in batches(str(path), **options)])


def written(folder, format, unit=pyhepmc.Units.GEV, names=("up", "Weight", "NTrials")):
    """Three two-particle events, from pyhepmc's writer."""
    path, scale = folder / f"{format}.{unit.name}", 1000 if unit == pyhepmc.Units.MEV else 1
    run = pyhepmc.GenRunInfo()
    run.weight_names = list(names)
    with pyhepmc.open(path, "w", format=format) as file:
        for number in range(3):
            event = pyhepmc.GenEvent(unit, pyhepmc.Units.MM)
            event.run_info, event.weights = run, [5.0 + number, 2.0 + number, 77.0]
            event.heavy_ion = pyhepmc.GenHeavyIon()
            event.heavy_ion.impact_parameter = 1.5 + number
            vertex = pyhepmc.GenVertex()
            vertex.add_particle_in(pyhepmc.GenParticle((0, 0, 7e3 * scale, 7e3 * scale), 2212, 4))
            for pid, px in ((-211, 100.0), (12, -100.0)):
                vertex.add_particle_out(
                    pyhepmc.GenParticle((px * scale, 0, 0, 100.0 * scale), pid, 1)
                )
            event.add_vertex(vertex)
            file.write(event)
    return path


@pytest.mark.parametrize("name", FILES)
def test_every_particle_is_as_pyhepmc_reads_it(samples, tmp_path, name):
    path = samples / "events" / name
    events = with_pyhepmc(text_of(path), tmp_path)
    fields = ("pid", "px", "py", "pz", "e", "generated_mass", "status")
    theirs = np.concatenate(
        [np.column_stack([getattr(e.numpy.particles, f) for f in fields]) for e in events]
    )
    ours = rows(path, block_bytes=50_000)
    for column in range(7):
        np.testing.assert_allclose(np.sort(ours[:, column]), np.sort(theirs[:, column]), rtol=1e-14)


def test_hepmc_and_delphes_give_the_same_particle_level_jets(samples, process):
    names = (
        "entry",
        "pt",
        "eta",
        "mass",
        "n_pf",
        "n_charged",
        "width",
        "zg",
        "label",
        "weight",
        "met",
    )
    first = process(samples / "events" / "sherpa_gluon.hepmc.gz").columns(*names)
    second = process(samples / "delphes" / "sherpa_gluon_atlas.root", level="particle").columns(
        *names
    )
    for name in names:
        np.testing.assert_allclose(first[name], second[name], rtol=1e-4, atol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    ("name", "events", "weights", "final", "centres", "dropped"),
    [
        ("jewel_pp_dijet", 500, 1.934720e-08, 103409, 0, {}),
        (
            "jewel_pbpb_dijet_recoils",
            30,
            1.254551e-09,
            65895,
            23046,
            {"JEWEL dummies": 23046, "scattering centres subtracted": 23046},
        ),
        ("jewel_pbpb_photonjet_pid0", 196, 5.000331e-09, 38363, 0, {"zero momentum": 92 * 196}),
    ],
)
def test_jewel(samples, process, name, events, weights, final, centres, dropped):
    path = samples / "events" / f"{name}.hepmc.gz"
    assert np.bincount(rows(path)[:, 6].astype(int), minlength=4).tolist() == [
        0,
        final,
        2 * events,
        centres,
    ]
    table = process(path, constituent_pt=0)
    assert (table.summary["events"], table.summary["dropped_particles"]) == (events, dropped)
    assert table.summary["sum_weights"] == pytest.approx(weights, rel=1e-6)
    assert table.summary["labels"]["unmatched"] == table.summary["jets"]
    assert all(np.isfinite(values).all() for values in table.columns("pt", "width", "c02").values())


def test_recoil_subtraction_against_a_plain_loop(samples, tmp_path):
    path = samples / "events" / "jewel_pbpb_dijet_recoils.hepmc.gz"
    ours = next(read_events(open_source(str(path), InputSettings()), 0, 3)).particles.to_awkward()
    for event, found in zip(with_pyhepmc(text_of(path), tmp_path), ours, strict=False):
        groups = {1: [], 2: [], 3: []}
        for p in event.particles:
            if p.status != 2 and p.pid != 111:
                pt = p.momentum.pt()
                mt = math.hypot(pt, p.generated_mass)
                groups[p.status].append(
                    [pt, mt - pt, math.asinh(p.momentum.pz / mt), p.momentum.phi()]
                )
        pairs = [
            (math.hypot(a[2] - b[2], math.remainder(a[3] - b[3], 2 * math.pi)), a, b)
            for a in groups[1]
            for b in groups[3]
            if abs(a[2] - b[2]) < 0.5
        ]
        for _, a, b in sorted((pair for pair in pairs if pair[0] < 0.5), key=lambda pair: pair[0]):
            for k in (0, 1):
                a[k], b[k] = a[k] - min(a[k], b[k]), b[k] - min(a[k], b[k])
        left = [
            (pt, (pt + dm) * math.sinh(y), math.sqrt(dm * (dm + 2 * pt)))
            for pt, dm, y, _ in groups[1] + groups[3]
            if pt > 0
        ]
        mine = [(p["pt"], p["pt"] * math.sinh(p["eta"]), p["mass"]) for p in found.tolist()]
        np.testing.assert_allclose(np.sort(mine, axis=0), np.sort(left, axis=0), atol=1e-6)


def test_unsubtracted_jets_are_harder(samples, process):
    path = samples / "events" / "jewel_pbpb_dijet_recoils.hepmc.gz"
    with_, without = (
        process(path, pt=20, cuts="rank == 0", constituent_pt=0, input={"subtract_recoils": s})
        for s in (True, False)
    )
    assert without.columns("pt")["pt"].mean() > with_.columns("pt")["pt"].mean() + 2


def test_a_code_fused_to_its_barcode(samples, tmp_path):
    text = text_of(samples / "events" / "jewel_pp_dijet.hepmc.gz")
    for code in (b"100443", b"-20213"):
        (tmp_path / "fused").write_bytes(
            re.sub(rb"\nP      4 +-?\d+", b"\nP     4" + code, text, count=1)
        )
        found, expected = (
            rows(tmp_path / "fused"),
            rows(samples / "events" / "jewel_pp_dijet.hepmc.gz"),
        )
        expected[3, 0] = int(code)
        np.testing.assert_array_equal(found, expected)


def test_the_nominal_weight_is_found_by_name(samples, process, tmp_path):
    path = samples / "events" / "many_weights.hepmc"
    events, table = with_pyhepmc(text_of(path), tmp_path), process(path)
    assert table.summary["sum_weights"] == pytest.approx(
        sum(event.weight("Weight") for event in events)
    )
    jets = table.jets()
    assert not {"NTrials", "MEWeight", "Weight"} & set(jets.variations.fields)
    name = "MUR0.5_MUF1_PDF261000"
    assert jets.variations[name].tolist() == pytest.approx(
        [events[entry].weight(name) for entry in jets.entry]
    )
    assert table.histogram("n_pf_variations")[name, sum].value == pytest.approx(
        sum(jets.variations[name])
    )


@pytest.mark.parametrize("format", ["hepmc2", "hepmc3"])
@pytest.mark.parametrize("unit", [pyhepmc.Units.GEV, pyhepmc.Units.MEV])
def test_both_versions_in_both_units(tmp_path, process, format, unit):
    jets = process(written(tmp_path, format, unit), input={"columns": "impact_parameter"}).jets()
    assert (jets.pt.tolist(), jets.met.tolist()) == (
        pytest.approx([100] * 3),
        pytest.approx([100] * 3),
    )
    assert (jets.weight.tolist(), jets.variations.tolist()) == (
        [2, 3, 4],
        [{"up": 5}, {"up": 6}, {"up": 7}],
    )
    assert (jets.impact_parameter.tolist(), jets.constituents.charge.tolist()) == (
        [1.5, 2.5, 3.5],
        [[-1]] * 3,
    )


@pytest.mark.parametrize(
    "change",
    [gzip.compress, bz2.compress, lzma.compress, lambda t: t.replace(b"\n", b"\r\n"), bytes.rstrip],
)
def test_any_compression_or_line_end_under_any_name(tmp_path, process, change):
    (tmp_path / "events.out").write_bytes(change(written(tmp_path, "hepmc3").read_bytes()))
    assert process(tmp_path / "events.out").summary["jets"] == 3


def test_joined_files_and_compressed_copies(tmp_path, process):
    path = written(tmp_path, "hepmc3")
    (tmp_path / "joined").write_bytes(path.read_bytes() * 2)
    assert process(tmp_path / "joined").summary["sum_weights"] == 18
    (tmp_path / "copy.gz").write_bytes(gzip.compress(path.read_bytes()))
    with pytest.raises(qg.InputError, match="is a copy of"):
        process([path, tmp_path / "copy.gz"])


@pytest.mark.parametrize("format", ["hepmc2", "hepmc3"])
def test_no_cut_within_an_event_passes_for_a_short_file(tmp_path, format):
    text = written(tmp_path, format).read_bytes()
    ends = {match.start() + 1 for match in re.finditer(rb"\n(E |HepMC::\S+END)", text)}
    for cut in range(min(ends) + 1, max(ends) + 1):
        (tmp_path / "cut").write_bytes(text[:cut])
        if cut in ends:
            assert len(rows(tmp_path / "cut")) == 3 * sorted(ends).index(cut)
        else:
            with pytest.raises(qg.InputError, match=r"line \d+"):
                rows(tmp_path / "cut")


@pytest.mark.parametrize("name", ["sherpa_gluon.hepmc.gz", "pythia_hepmc3.hepmc.zst"])
def test_truncated_compressed_files(samples, tmp_path, process, name):
    (tmp_path / name).write_bytes((samples / "events" / name).read_bytes()[:-3000])
    with pytest.raises(qg.InputError, match="truncated"):
        process(tmp_path / name)


def test_bad_numbers_and_wrong_formats_name_the_place(tmp_path, process):
    text = written(tmp_path, "hepmc3").read_bytes()
    line = 1 + text[: text.rindex(b"-211 ")].count(b"\n")
    head, _, tail = text.rpartition(b"-211 1.0000000000000000e+02")
    for number, message in (
        (b"nan", "not a finite number"),
        (b"1.0e+999", "not a finite number"),
        (b"1.0x", "not a number"),
    ):
        (tmp_path / "bad").write_bytes(head + b"-211 " + number + tail)
        with pytest.raises(qg.InputError, match=f"bad: line {line}: .*{message}"):
            process(tmp_path / "bad")
    (tmp_path / "events.lhe.gz").write_bytes(gzip.compress(b"<LesHouchesEvents>"))
    with pytest.raises(qg.InputError, match="not HepMC"):
        process(tmp_path / "events.lhe.gz")


@given(
    st.floats(-1e20, 1e20).filter(lambda x: x == 0 or abs(x) > 1e-200),
    st.sampled_from(["{!r}", "{:.22e}", "{:E}", "{:f}"]),
)
def test_numbers_are_read_as_python_reads_them(value, form):
    text = form.format(value)
    found, _, end = hepmc_lines._number(np.frombuffer(f"{text}\n".encode(), np.uint8), 0)
    assert (found, end) == (pytest.approx(float(text), rel=1e-15, abs=0), len(text))


@pytest.fixture(scope="module")
def fuzzing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    return folder, [written(folder, format).read_bytes() for format in ("hepmc2", "hepmc3")]


@settings(max_examples=400)
@given(
    st.integers(0, 1),
    st.lists(
        st.tuples(
            st.floats(0, 1),
            st.integers(0, 30),
            st.binary(max_size=6) | st.text("EPVWNU -+.e019\n", max_size=6).map(str.encode),
        ),
        min_size=1,
        max_size=4,
    ),
)
def test_fuzzed_text_gives_finite_events_or_a_message(fuzzing, version, edits):
    folder, texts = fuzzing
    text = texts[version]
    for place, removed, added in edits:
        at = int(place * len(text))
        text = text[:at] + added + text[at + removed :]
    (folder / "fuzzed").write_bytes(text)
    try:
        found = list(read_events(open_source(str(folder / "fuzzed"), InputSettings())))
    except qg.InputError as error:
        found, cause = [], error.__cause__
        assert cause is None, "the parser should name the fault itself"
    assert all(np.isfinite(e.particles.pt).all() and np.isfinite(e.weight).all() for e in found)
