"""The maps on the canvas: a layer for each, made once and painted only while it is visible."""

import numpy as np
from napari.layers import Image
from napari.utils.events import Event
from psygnal import Signal

from napari_glioma.viewer.canvas.slide_layer import place, placement
from napari_glioma.viewer.canvas.stage import Depth, Stage
from napari_glioma.viewer.state.display import KINDS, Slot
from napari_glioma.viewer.state.pictures import Picture
from napari_glioma.viewer.state.workspace import Workspace

USUAL_SCALES = 3
_BLANK = np.zeros((1, 1, 4), np.uint8)


class MapLayers:
    changed = Signal()

    def __init__(self, stage: Stage, workspace: Workspace) -> None:
        self.layers: dict[Slot, Image] = {}
        self._stage, self._session = stage, workspace.session
        self._analyser, self._display = workspace.analyser, workspace.display
        self._painted: dict[Slot, Picture] = {}
        self._stocking = stage.timer(150, self._stock)
        self._display.changed.connect(self._show)
        self._analyser.call_changed.connect(lambda: self._stocking.start())
        self._display.faded.connect(self._fade)
        stage.on_event(stage.viewer.layers.events.removed, self._on_removed)

    @property
    def pictures(self) -> list[Picture]:
        """What is on screen, topmost first."""
        shown = {self.layers[slot]: picture for slot, picture in self._painted.items()}
        return [shown[layer] for layer in reversed(self._stage.viewer.layers) if layer in shown and layer.visible]

    def _show(self) -> None:
        display = self._display
        wanted = display.slots
        for slot, layer in self.layers.items():
            if slot.kind == "pin" and slot not in display.choice.pins and layer in self._stage.viewer.layers:
                self._stage.discard(layer)
            elif layer.visible and slot not in wanted:
                layer.visible = False
            if slot not in wanted:
                self._paint(slot, None)
        for slot in wanted:
            layer = self._layer(slot)
            if layer.visible:
                self._paint(slot, display.picture(slot))
            else:
                layer.visible = True
        self.changed.emit()
        self._stocking.start()

    def _fade(self) -> None:
        for slot in self._painted:
            self.layers[slot].opacity = self._display.opacity

    def _layer(self, slot: Slot) -> Image:
        if slot not in self.layers:
            layer = self.layers[slot] = Image(_BLANK, name=KINDS.get(slot.kind, "Map"), rgb=True, visible=False)
            layer.locked = slot.kind != "pin"
            self._paint(slot, None)
            self._stage.on(layer.events.visible, lambda: self._on_visible(slot))
        self._stage.add(self.layers[slot], Depth.MAP)
        return self.layers[slot]

    def _stock(self) -> None:
        """Add the main maps' layers. That is slow, so it is one at a time, and best while the model loads."""
        maps = self._analyser.maps
        if maps or self._analyser.analysing:
            scales = (Slot("attention", scale) for scale in range(len(maps.attention) if maps else USUAL_SCALES))
            if slot := next((slot for slot in (*scales, Slot("predictions")) if slot not in self.layers), None):
                self._layer(slot)
                self._stocking.start()

    def _paint(self, slot: Slot, picture: Picture | None) -> None:
        layer, spacing, maps = self.layers[slot], self._session.spacing, self._analyser.maps
        if picture and picture.pixels.size:
            self._painted[slot] = picture
            layer.data, layer.name, layer.opacity = picture.pixels, picture.title, self._display.opacity
            place(layer, placement(spacing, picture.fields.origin, picture.fields.size))
            return
        if self._painted.pop(slot, None):
            layer.data = _BLANK
        if slot.kind == "attention" and maps and (slot.scale or 0) < len(maps.attention):
            layer.name = f"Attention, {maps.attention[slot.scale or 0].fields.scale.label}"

    def _on_visible(self, slot: Slot) -> None:
        """Also when the user clicks the eye in napari's layer list."""
        if self.layers[slot].visible:
            self._paint(slot, self._display.picture(slot))
        self.changed.emit()

    def _on_removed(self, event: Event) -> None:
        for pin in self._display.choice.pins:
            if self.layers.get(pin) is event.value:
                self._stage.timer(0, lambda pin=pin: self._display.toggle_pin(pin)).start()  # type: ignore[misc]
        self.changed.emit()
