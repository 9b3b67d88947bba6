"""What a newcomer does, in empty environments outside the checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
CHECKOUT = Path(__file__).parents[1]


def run(*command, cwd, **environment):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout + done.stderr


def install(folder, *requirements):
    venv.create(folder / "environment", with_pip=True)
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": str(folder / "environment")}))
    run(scripts / "python", "-m", "pip", "install", "--quiet", "--no-compile", *requirements, cwd=folder)
    assert "The results are in" in run(scripts / "napari-glioma", "demo", cwd=folder, DISPLAY="", WAYLAND_DISPLAY="")
    assert "valid!" in run(scripts / "npe2", "validate", "napari-glioma", cwd=folder)
    return scripts


def test_a_git_url_runs_the_demo_without_any_qt(tmp_path):
    scripts = install(tmp_path, f"git+{CHECKOUT.as_uri()}")
    assert "pyqt" not in run(scripts / "python", "-m", "pip", "list", cwd=tmp_path).lower()


def test_the_wheel_runs_the_demo_and_the_viewer_on_pyside6(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", CHECKOUT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    scripts = install(tmp_path, f"{wheel}[pyside6,dev]")
    assert " passed" in run(
        scripts / "pytest", "-q", "tests/viewer", cwd=CHECKOUT, QT_API="pyside6", PYTEST_QT_API="pyside6"
    )
