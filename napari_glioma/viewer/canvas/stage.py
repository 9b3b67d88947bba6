"""A napari viewer, made safe for a slide. Everything that reaches past napari's public API is here."""

from collections.abc import Callable
from contextlib import ExitStack
from enum import IntEnum
from typing import Any

import napari
from napari.layers import Layer
from napari.utils.events import Event
from napari.utils.notifications import show_info
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget


class Depth(IntEnum):
    SLIDE = 0
    MAP = 1
    SUGGESTIONS = 2
    REGIONS = 3


def main_window(viewer: napari.Viewer) -> Any:
    return viewer.window._qt_window


class Stage:
    def __init__(self, viewer: napari.Viewer, parent: QWidget) -> None:
        # napari hands plugins a proxy, which slows every access and wraps layers, so that none is itself any more.
        self.viewer: napari.Viewer = getattr(viewer, "__wrapped__", viewer)
        self.parent = parent
        self.window = main_window(self.viewer)
        self.qt_viewer = self.viewer.window._qt_viewer
        self.canvas: QWidget = self.qt_viewer.canvas.native
        self.undo = ExitStack()
        """Takes back all that was done to the viewer."""
        self._depths: dict[Layer, Depth] = {}
        self._units = ("pixel", "pixel")
        self._unwanted: list[Layer] = []
        self._sweeper = self.timer(100, self._sweep)

        # A slide has no third dimension, and the overview, the viewport and the second view take rows for rows.
        for event in (self.viewer.dims.events.ndisplay, self.viewer.dims.events.order):
            self.on(event, self.timer(0, self._lie_flat).start)
        # This button, and the method behind the File menu's, allocate a label for every pixel of the slide.
        self.qt_viewer.layerButtons.newLabelsButton.hide()
        self.undo.callback(self.qt_viewer.layerButtons.newLabelsButton.show)
        vars(self.viewer)["_new_labels"] = lambda: show_info("A slide is too large to paint on. Draw regions instead.")
        self.undo.callback(vars(self.viewer).pop, "_new_labels")

    def on(self, emitter: Any, callback: Callable[[], object]) -> None:
        self.on_event(emitter, lambda _: callback())

    def on_event(self, emitter: Any, callback: Callable[[Event], object]) -> None:
        emitter.connect(callback)
        self.undo.callback(emitter.disconnect, callback)

    def on_mouse(self, callbacks: list, callback: Callable[..., object]) -> None:
        callbacks.append(callback)
        self.undo.callback(callbacks.remove, callback)

    def timer(self, milliseconds: int, callback: Callable[[], object]) -> QTimer:
        """A single-shot timer that never fires once the dock has closed."""
        timer = QTimer(self.parent)
        timer.setSingleShot(True)
        timer.setInterval(milliseconds)
        timer.timeout.connect(callback)
        self.undo.callback(timer.blockSignals, True)
        return timer

    def add(self, layer: Layer, depth: Depth) -> None:
        """Put a layer in its place, unless it is there. Layers are reused, and never added and removed in one go."""
        layers = self.viewer.layers
        if layer in self._unwanted:
            self._unwanted.remove(layer)
        if layer in layers:
            return
        if layer not in self._depths:
            # napari's transform tool would move one layer against the others.
            self.on(layer.events.affine, lambda: _put_back(layer))
        self._depths[layer] = depth
        layer.units = self._units
        above = [index for index, other in enumerate(layers) if self._depths.get(other, Depth.MAP) > depth]
        layers._activate_on_insert = False  # That would end a shape that the user is drawing.
        try:
            layers.append(layer)  # Inserting lower down upsets napari's layer list.
        finally:
            layers._activate_on_insert = True
        if above:
            layers.move(len(layers) - 1, above[0])
        if depth == Depth.REGIONS:
            layers.selection.active = layer

    def measure_in(self, units: tuple[str, str]) -> None:
        """For all layers at once, since napari warns if it draws them in between."""
        self._units = units
        for layer in self._depths:
            layer.units = units

    def discard(self, layer: Layer) -> None:
        """Hide a layer now, and remove it once a frame has been drawn: doing that next to an addition can segfault."""
        layer.visible = False
        self._unwanted.append(layer)
        self._sweeper.start()

    def owns(self, layer: Layer) -> bool:
        return layer in self._depths

    def clear(self) -> None:
        """Leave only the slide."""
        self._unwanted += [layer for layer, depth in self._depths.items() if depth != Depth.SLIDE]
        self._sweep()

    def hide_layer_controls(self) -> None:
        self.qt_viewer.dockLayerControls.hide()
        self.qt_viewer.dockLayerList.hide()

    def _sweep(self) -> None:
        layers, unwanted, self._unwanted = self.viewer.layers, self._unwanted, []
        self.canvas.repaint()
        with layers.batched_update():
            for layer in unwanted:
                if layer in layers:
                    layers.remove(layer)
        self.canvas.repaint()

    def _lie_flat(self) -> None:
        if self.viewer.dims.ndim == 2 and any(layer.visible and layer in self.viewer.layers for layer in self._depths):
            self.viewer.dims.ndisplay = 2
            self.viewer.dims.order = (0, 1)


def _put_back(layer: Layer) -> None:
    with layer.events.affine.blocker():
        layer.affine = None
    layer.refresh()
