"""The legend of every map that is showing, and what the model made of the field under the pointer."""

from html import escape
from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QLabel

from napari_glioma.maps.colours import shade
from napari_glioma.viewer import widgets
from napari_glioma.viewer.canvas.camera import Camera
from napari_glioma.viewer.canvas.floating import Floating
from napari_glioma.viewer.canvas.map_layers import MapLayers
from napari_glioma.viewer.canvas.stage import Stage
from napari_glioma.viewer.state import words
from napari_glioma.viewer.state.pictures import Picture
from napari_glioma.viewer.state.workspace import Workspace

RAMP_STEPS = 24


class Legend(Floating):
    def __init__(self, stage: Stage, maps: MapLayers) -> None:
        text = QLabel()
        text.setTextFormat(Qt.TextFormat.RichText)
        super().__init__(stage, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignLeft, widgets.column(text))
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.text, self._maps = text, maps
        maps.changed.connect(self._show)

    def _show(self) -> None:
        pictures = self._maps.pictures
        self.text.setText("<br>".join(map(_describe, pictures)))
        self.setVisible(bool(pictures))


class Readout(Floating):
    def __init__(self, stage: Stage, workspace: Workspace, camera: Camera) -> None:
        text = widgets.label(wrap=False)
        super().__init__(stage, Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft, widgets.column(text))
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.text, self._workspace, self._camera, self._viewer = text, workspace, camera, stage.viewer
        self._resting = stage.timer(40, self._show)
        stage.on_mouse(stage.viewer.mouse_move_callbacks, self._on_move)
        stage.on(stage.viewer.events.mouse_over_canvas, self.hide)
        for signal in (workspace.display.changed, workspace.analyser.call_changed, camera.moved):
            signal.connect(self._dismiss)
        workspace.session.selection_changed.connect(self._on_selection)

    def _on_move(self, viewer: Any, event: Any) -> None:
        self._resting.start()

    def _on_selection(self) -> None:
        if self._workspace.session.draft:
            self._show()
        else:
            self.hide()

    def _dismiss(self) -> None:
        self.hide()

    def _show(self) -> None:
        analyser, display, session = self._workspace.analyser, self._workspace.display, self._workspace.session
        text = ""
        if session.draft:
            text = words.size(session.draft, session.spacing)
        elif analyser.maps and not display.choice.hidden:
            task = display.task if analyser.call and analyser.call.status == "called" else None
            position = self._camera.on_slide(self._viewer.cursor.position)
            text = words.field(analyser.maps, display.scale, display.head, task, *position)
        self.text.setText(text)
        self.setVisible(bool(text))


def _describe(picture: Picture) -> str:
    lines = [f"<b>{escape(picture.title)}</b>"]
    if picture.ramp:
        low, ramp, high = picture.ramp
        steps = (QColor.fromRgbF(*rgba).name() for rgba in shade(np.linspace(0, 1, RAMP_STEPS), ramp))
        lines.append(f"{low} {''.join(_patch(colour, 1) for colour in steps)} {high}")
    lines += [f"{_patch(colour, 4)} {escape(name)}" for name, colour in picture.swatches.items()]
    return "<br>".join(filter(None, [*lines, picture.note]))


def _patch(colour: str, width: int) -> str:
    return f'<span style="background-color: {colour}">{"&nbsp;" * width}</span>'
