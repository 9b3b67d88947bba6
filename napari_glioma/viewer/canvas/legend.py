"""The legend of every map that is showing, and what the model made of the field under the pointer."""

from html import escape
from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QLabel

from napari_glioma.maps import MapLayer
from napari_glioma.session import words
from napari_glioma.session.session import Session
from napari_glioma.viewer import widgets
from napari_glioma.viewer.adapter import NapariAdapter
from napari_glioma.viewer.canvas.camera import Camera
from napari_glioma.viewer.canvas.floating import Floating
from napari_glioma.viewer.canvas.map_layers import MapLayers
from napari_glioma.viewer.canvas.own_layers import OwnLayers

RAMP_STEPS = 24


class LegendBox(Floating):
    def __init__(self, adapter: NapariAdapter, maps: MapLayers) -> None:
        text = QLabel()
        text.setTextFormat(Qt.TextFormat.RichText)
        super().__init__(adapter, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignLeft, widgets.column(text))
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.text, self._maps = text, maps
        maps.changed.connect(self._show)

    def _show(self) -> None:
        visible = self._maps.visible
        self.text.setText("<br>".join(map(_describe, visible)))
        self.setVisible(bool(visible))


class Readout(Floating):
    def __init__(self, adapter: NapariAdapter, own: OwnLayers, session: Session, camera: Camera) -> None:
        text = widgets.label(wrap=False)
        super().__init__(adapter, Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft, widgets.column(text))
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.text, self._session, self._own, self._camera, self._viewer = text, session, own, camera, adapter.viewer
        self._resting = adapter.timer(40, self._show)
        adapter.on_mouse(adapter.viewer.mouse_move_callbacks, self._on_move)
        adapter.on(adapter.viewer.events.mouse_over_canvas, self.hide)
        for signal in (session.display.changed, camera.moved):
            signal.connect(self._dismiss)
        session.regions.changed.connect(self._on_regions)

    def _on_move(self, viewer: Any, event: Any) -> None:
        self._resting.start()

    def _on_regions(self) -> None:
        if self._session.regions.draft:
            self._show()
        else:
            self.hide()

    def _dismiss(self) -> None:
        self.hide()

    def _show(self) -> None:
        session, text = self._session, ""
        if draft := session.regions.draft:
            text = words.size(draft, session.slides.spacing)
        elif self._own.active and self._camera.faces_the_slide:
            text = words.field_under_pointer(session, *self._camera.on_slide(self._viewer.cursor.position))
        self.text.setText(text)
        self.setVisible(bool(text))


def _describe(layer: MapLayer) -> str:
    lines, legend = [f"<b>{escape(layer.title)}</b>"], layer.legend
    if gradient := legend.gradient:
        steps = (QColor(*rgba).name() for rgba in legend.colours(np.linspace(0, 1, RAMP_STEPS)).tolist())
        lines.append(f"{gradient.low} {''.join(_patch(colour, 1) for colour in steps)} {gradient.high}")
    lines += [f"{_patch(colour, 4)} {escape(name)}" for name, colour in legend.swatches.items()]
    return "<br>".join(filter(None, [*lines, legend.note]))


def _patch(colour: str, width: int) -> str:
    return f'<span style="background-color: {colour}">{"&nbsp;" * width}</span>'
