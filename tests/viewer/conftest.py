"""One window serves all the tests of a file, because software OpenGL makes each new one slow."""

import gc

import napari
import pytest
from napari.settings import NapariSettings
from qtpy.QtWidgets import QDialog, QFileDialog

from napari_glioma.viewer.app import open_dock
from napari_glioma.viewer.state.display import Choice
from tests.slides import texture, write_slide
from tests.viewer.driver import Driver, Engine, turn

SCREEN = (1366, 700)
"""What a window has of a 1366 x 768 screen."""


@pytest.fixture(scope="session", autouse=True)
def private_settings():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("napari.settings._SETTINGS", NapariSettings(config_path=None))
        yield


def close(viewer):
    viewer.close()
    turn()
    gc.collect()  # Here, and not by chance in a lane's thread, where Qt's leftovers must not die.


@pytest.fixture(scope="module")
def shared_dock(qapp):
    viewer = napari.Viewer(show=False)
    dock = open_dock(viewer)
    dock.stage.hide_layer_controls()
    viewer.show()
    viewer.window.set_geometry(0, 0, *SCREEN)
    yield dock
    close(viewer)


@pytest.fixture
def desk(shared_dock, qtbot):
    """The workstation with nothing open, and a model-free engine. `qtbot` fails a test on an error in any slot."""
    driver = Driver(shared_dock)
    driver.analyser.use(Engine())
    driver.focus()
    yield driver
    for window in shared_dock.findChildren(QDialog):
        window.hide()
    driver.session.paths[:] = filter(None, [driver.session.path])
    driver.session.remove()
    driver.display.choose(**vars(Choice()))
    driver.workspace.case.one_patient.clear()
    driver.settle()


@pytest.fixture
def new_viewer(qapp, qtbot):
    """A plain napari window, for what happens before the dock opens or as it closes."""
    viewer = napari.Viewer()
    yield viewer
    if hasattr(viewer.window, "_qt_window"):
        close(viewer)


@pytest.fixture(scope="session")
def slides(tmp_path_factory):
    """Three slides at 1 µm/px, each of its own size."""
    folder = tmp_path_factory.mktemp("slides")
    return [
        write_slide(
            folder / f"{name}.svs", texture(*size, seed=seed, mpp=1), 1.0, compression="jpeg", label=texture(64, 48)
        )
        for seed, (name, size) in enumerate(
            {"first": (3072, 2048), "second": (1536, 2560), "third": (900, 700)}.items()
        )
    ]


@pytest.fixture
def analysed(desk, slides):
    desk.open(slides[0])
    desk.analyse()
    return desk


@pytest.fixture
def save_as(monkeypatch):
    """Answer the next save dialogs with this path."""
    return lambda path: monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
