import os
import subprocess
import sys
from pathlib import Path

import hypothesis
import matplotlib
import pytest

import qganalysis as qg
from qganalysis.simulation.programs import Program

matplotlib.use("Agg")
hypothesis.settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis.settings.load_profile("quick")

ROOT = Path(__file__).parent.parent
DEMO = ROOT / "qganalysis" / "workflow" / "demo_sample"


@pytest.fixture(scope="session")
def samples():
    """Real inputs with reference values. Some are third-party, so they are not in the project."""
    folder = Path(os.environ.get("QGANALYSIS_SAMPLES", ROOT.parent / "shared" / "samples"))
    if not folder.is_dir():
        pytest.skip(f"the reference samples are not at {folder}; set QGANALYSIS_SAMPLES")
    return folder


@pytest.fixture(scope="session")
def demo_events():
    return DEMO


@pytest.fixture
def process(tmp_path):
    """`qg.process` in this process, each time into a new folder."""
    made = iter(range(1000))

    def run(inputs, **options):
        return qg.process(
            inputs, tmp_path / f"table{next(made)}", **{"workers": 1, "progress": False, **options}
        )

    return run


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    """The demo's photon+jet and dijet tables."""
    folder = tmp_path_factory.mktemp("tables")
    return [
        qg.process(
            DEMO / f"{name}.root",
            folder / name,
            selection=name,
            pt=(200, 260),
            workers=1,
            progress=False,
        )
        for name in ("photonjet", "dijet")
    ]


@pytest.fixture(scope="session")
def cli():
    """Runs the real command, and checks its exit status and that it printed no traceback."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "qganalysis", *map(str, arguments)]
        finished = subprocess.run(command, capture_output=True, text=True, **options)
        assert finished.returncode == status, finished.stderr
        assert "Traceback" not in finished.stdout + finished.stderr
        return finished

    return run


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "-o", folder, ROOT],
        check=True,
        capture_output=True,
    )
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def program():
    """The path of an external program; without it, a test is skipped, except in CI."""

    def find(name):
        try:
            return Program.find(name).path
        except qg.InputError as error:
            if os.environ.get("CI"):
                raise
            pytest.skip(str(error))

    return find
