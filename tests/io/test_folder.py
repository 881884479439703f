import pytest

import qganalysis as qg
from qganalysis.io.folder import output_folder


def write(folder, **files):
    with output_folder(folder, "test", ["marker"]) as staging:
        for name, text in files.items():
            (staging / name).write_text(text)
            if text == "fail":
                raise qg.InputError("failed")


def visible(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*")}


def test_a_rerun_replaces_its_own_files_and_no_others(tmp_path):
    write(tmp_path, marker="1", old="1")
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, marker="2", new="2")
    assert visible(tmp_path) == {"marker": "2", "new": "2", "notes": "mine"}


@pytest.mark.parametrize("name", ["marker", "figure"])
def test_a_file_of_the_users_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(qg.InputError, match="in the way"):
        write(tmp_path, marker="1", figure="1")
    assert visible(tmp_path) == {name: "mine"}


def test_a_failure_leaves_the_last_result_or_nothing(tmp_path):
    write(tmp_path / "old", marker="1")
    for name in ("old", "new"):
        with pytest.raises(qg.InputError):
            write(tmp_path / name, marker="2", other="fail")
    assert visible(tmp_path / "old") == {"marker": "1"}
    assert not (tmp_path / "new").exists()


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "precious").write_text("mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / ".qganalysis-test.json").write_text('["../precious"]')
    write(tmp_path / "out", marker="1")
    assert (tmp_path / "precious").exists()


def test_two_runs_cannot_share_a_folder(tmp_path):
    with output_folder(tmp_path, "test", ["marker"]) as staging:
        (staging / "marker").write_text("first")
        with pytest.raises(qg.InputError, match="another run"):
            write(tmp_path, marker="second")
    assert visible(tmp_path) == {"marker": "first"}
