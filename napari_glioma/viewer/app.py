"""The workstation as a program of its own. Importing this needs no screen."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import napari

    from napari_glioma.viewer.dock import GliomaDock

PLUGIN, DOCK = "napari-glioma", "Review"


def open_dock(viewer: "napari.Viewer") -> "GliomaDock":
    """The viewer's dock, which is added if it has none."""
    frame, dock = viewer.window.add_plugin_dock_widget(PLUGIN, DOCK)
    frame.show()
    return dock


def workstation() -> "GliomaDock":
    """A new window that is given over to the dock."""
    import napari

    dock = open_dock(napari.Viewer(show=False))
    dock.stage.hide_layer_controls()
    dock.stage.viewer.show()
    dock.stage.canvas.setFocus()
    return dock


def launch(paths: Sequence[Path], *, analyse: bool = False, model: Path | None = None) -> None:
    """Open these slides, or folders of them, and analyse the first if asked. Returns when the window is closed."""
    import napari

    from napari_glioma.viewer.state.engine import Engine

    dock = workstation()
    dock.stage.window.showMaximized()
    dock.workspace.analyser.use(Engine(model))
    dock.workspace.session.add(paths, then=dock.slide.analyse if analyse else None)
    napari.run()
