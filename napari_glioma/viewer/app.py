"""The workstation as a program of its own."""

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


def launch(paths: Sequence[Path], *, analyse: bool = False, model: Path | None = None) -> None:
    """Open these slides, or folders of them, and analyse the first if asked. Returns when the window is closed."""
    import napari  # Importing this package must not need a screen.

    from napari_glioma.viewer.state.engine import Engine

    dock = open_dock(napari.Viewer(show=False))
    dock.stage.hide_layer_controls()
    dock.stage.viewer.show()
    dock.stage.window.showMaximized()
    dock.stage.canvas.setFocus()
    dock.workspace.analyser.use(Engine(model))
    dock.workspace.session.add(paths, then=dock.slide.analyse if analyse else None)
    napari.run()
