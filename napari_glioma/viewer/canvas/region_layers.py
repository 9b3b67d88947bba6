"""Regions on the canvas, and the tools that draw them. The review is the truth; the layers only show it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from napari.utils.events import Event
from psygnal import Signal

from napari_glioma.rois import Annotations, Roi
from napari_glioma.viewer.canvas import outlines
from napari_glioma.viewer.canvas.camera import Camera
from napari_glioma.viewer.canvas.shape_layer import ShapeLayer
from napari_glioma.viewer.canvas.stage import Depth, Stage
from napari_glioma.viewer.state.workspace import Workspace

MODES = {
    "move": "pan_zoom",
    "edit": "select",
    "corners": "direct",
    "rectangle": "add_rectangle",
    "ellipse": "add_ellipse",
    "polygon": "add_polygon",
    "freehand": "add_polygon_lasso",
    "ruler": "add_line",
    "point": "pan_zoom",
    "hole": "add_polygon_lasso",
}
"""napari's mode for each tool."""
CLICK_PIXELS = 4


class RegionLayers:
    tool_changed = Signal()

    def __init__(self, stage: Stage, workspace: Workspace, camera: Camera) -> None:
        self.tool = "move"
        self._stage, self._camera = stage, camera
        self._session, self._guide, self._display = workspace.session, workspace.guide, workspace.display
        self._suggested = ShapeLayer(stage, self._session, camera, "Suggestions", Depth.SUGGESTIONS, line=2)
        self._confirmed = ShapeLayer(stage, self._session, camera, "Regions", Depth.REGIONS, line=3.5)
        self.layer, self.suggestions = self._confirmed.layer, self._suggested.layer
        self.suggestions.locked = True
        self._gesture = ""
        """napari's word for what the user is in the middle of."""
        self._showing = False
        self._committing, self._sketching = stage.timer(0, self._commit), stage.timer(60, self._sketch)

        self._hinting = stage.timer(0, self._hint)

        stage.on(stage.viewer.layers.selection.events.active, self._hinting.start)
        stage.on_event(self.layer.events.data, self._on_data)
        stage.on(self.layer.events.features, self._on_features)
        stage.on(self.layer.events.set_data, self._on_redrawn)
        stage.on(self.layer.events.mode, self._on_mode)
        stage.on(self.layer.selected_data.events.items_changed, self._on_picked)
        stage.on(self.suggestions.events.mode, lambda: setattr(self.suggestions, "mode", "pan_zoom"))
        stage.on_event(stage.viewer.layers.events.removed, self._on_removed)
        stage.on_mouse(stage.viewer.mouse_drag_callbacks, self._on_press)
        self._analyser = workspace.analyser
        preparing = stage.timer(50, self._prepare)
        self._analyser.call_changed.connect(lambda: preparing.start())
        self._session.leaving.connect(self._put_down)
        self._session.slide_changed.connect(self._on_slide)
        self._display.changed.connect(self._on_display)
        for signal in (self._session.review_changed, self._session.selection_changed, self._guide.changed):
            signal.connect(self._show)

    def use(self, tool: str) -> None:
        if tool == "hole" and not ((roi := self._session.selected) and roi.geometry.area):
            self._session.informed.emit("Select a region first, and then draw round the part to cut out of it.")
        elif self._session.opened:
            self._put_down()
            if tool != "move":
                self._display.choose(hidden=False)
                self._confirmed.attach()
                self.layer.visible = True
                self._stage.viewer.layers.selection.active = self.layer
                self.layer.selected_data = set()
                self.layer.current_edge_color = Annotations().colour(Roi.from_shape("point", [(0, 0)]))
            self.tool = tool
            self.layer.mode = MODES[tool]
            self._highlight()
        self.tool_changed.emit()

    def delete(self) -> None:
        """Delete the selected regions. One that the model suggested is rejected, so that it does not come back."""
        review, selected = self._session.review, self._session.selected
        if selected and selected.status != "confirmed":
            self._guide.reject()
        elif review:
            ids = {self._confirmed.ids[index] for index in self.layer.selected_data} | {selected.id if selected else ""}
            self._replace([], ids)

    def undo(self) -> None:
        """Bring back the layer if it was deleted, and otherwise take back the last change."""
        if review := self._session.review:
            if self._stage.owns(self.layer) and self.layer not in self._stage.viewer.layers:
                self._confirmed.attach()
            else:
                self._put_down()
                review.undo()

    def redo(self) -> None:
        if review := self._session.review:
            self._put_down()
            review.redo()

    def _put_down(self) -> None:
        """End whatever is being drawn, and keep it."""
        if self._gesture or self._committing.isActive():
            self.layer.mode = "pan_zoom" if self._gesture == "adding" else self.layer.mode
            self._gesture = ""
            self._commit()

    def _on_slide(self) -> None:
        self._show()
        if self._session.opened:
            for shapes in (self._suggested, self._confirmed):
                if self._stage.owns(shapes.layer):
                    shapes.attach()
            self.use("move")

    def _prepare(self) -> None:
        """Adding a layer is slow, so it is better done while the model loads than when its suggestions are due."""
        if self._analyser.analysing:
            self._suggested.attach()

    def _on_display(self) -> None:
        for layer in (self.layer, self.suggestions):
            if layer.visible == self._display.choice.hidden:
                self.use("move")
                layer.visible = not layer.visible

    def _show(self) -> None:
        annotations, selected = self._session.annotations, self._session.selected
        self.layer.metadata[outlines.ANNOTATIONS_KEY] = annotations
        # Suggestions of different sizes overlap, so the one under review stands alone.
        suggested = [selected] if selected and selected.status != "confirmed" else self._guide.undecided
        self._showing = True
        try:
            for shapes, rois in ((self._confirmed, self._session.confirmed), (self._suggested, suggested)):
                if {roi.id: roi for roi in rois} != shapes.shown:
                    shapes.show(rois, annotations)
        finally:
            self._showing = False
        self._highlight()

    def _highlight(self) -> None:
        selected = self._session.selected
        indices = {index for index, key in enumerate(self._confirmed.ids) if selected and key == selected.id}
        if not self._gesture and not self.layer.mode.startswith("add") and not indices & self.layer.selected_data:
            self.layer.selected_data = indices

    def _on_picked(self) -> None:
        picked, ids = list(self.layer.selected_data), self._confirmed.ids
        if len(picked) == 1 and not self._showing and ids[picked[0]]:
            self._session.select(ids[picked[0]])

    def _on_mode(self) -> None:
        """Also when the tool was chosen in napari's own controls."""
        self._hinting.start()
        if MODES[self.tool] != self.layer.mode and not self._committing.isActive():
            self.tool = next((tool for tool, mode in MODES.items() if mode == self.layer.mode), "edit")
            self.tool_changed.emit()

    def _hint(self) -> None:
        """napari's status bar would list its own keys, which the dock's have replaced."""
        viewer = self._stage.viewer
        if (active := viewer.layers.selection.active) is not None and self._stage.owns(active):
            viewer.help = active.help = (
                "Press ? for the keys" if self.tool == "move" else "Hold Space to pan. Esc ends the tool."
            )

    def _on_removed(self, event: Event) -> None:
        if event.value is self.layer and self._confirmed.shown:
            self._session.informed.emit("Deleting the layer has deleted no region. Undo shows them again.")

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        """A click that does not pan sets a point, or selects the smallest region there."""
        start, position, left = np.array(event.pos), event.position, event.button == 1
        yield
        while event.type == "mouse_move":
            yield
        review = self._session.review
        if not (review and left) or np.abs(event.pos - start).max() > CLICK_PIXELS:
            return
        point = shapely.Point(self._camera.on_slide(position))
        if self.tool == "point":
            review.add(roi := Roi.from_geometry(point))
            self._session.select(roi.id)
        elif self.tool == "move" and not self._display.choice.hidden:
            reach = 2 * CLICK_PIXELS * self._camera.pixel.max()
            rois = [*self._confirmed.shown.values(), *self._suggested.shown.values()]
            near = [roi for roi in rois if roi.geometry.dwithin(point, reach)]
            self._session.select(min(near, key=lambda roi: roi.geometry.area).id if near else "")

    def _on_data(self, event: Event) -> None:
        if event.action in ("adding", "changing"):
            self._gesture = str(event.action)
        elif event.action != "removing":
            self._gesture = ""
            self._committing.start()

    def _on_features(self) -> None:
        """This is all that napari says of a paste."""
        if not self._showing:
            self._committing.start()

    def _on_redrawn(self) -> None:
        if self._gesture and not self._sketching.isActive():
            self._sketching.start()

    def _sketch(self) -> None:
        if self._gesture and self.tool != "hole" and (index := max(self.layer.selected_data, default=None)) is not None:
            shape = self.layer.data[index], self.layer.shape_type[index]
            known = self._confirmed.shown.get(self._confirmed.ids[index])
            self._session.sketch(outlines.edited(known, *shape) if known else outlines.drawn(*shape))

    def _commit(self) -> None:
        """Tell the review how the layer has come to differ from it."""
        self._committing.stop()
        if self._gesture or not self._session.review:
            return
        shapes, selected = self._confirmed, self._session.selected
        rois = outlines.read(shapes.shown, shapes.ids, self.layer.data, self.layer.shape_type)
        before, shapes.shown = shapes.shown, {roi.id: roi for roi in rois if roi.id in shapes.shown}
        changed = [roi for key, roi in shapes.shown.items() if roi is not before[key]]
        new = {index: roi for index, roi in enumerate(rois) if roi.id not in before}
        if new:  # They come back from the review, with their ids and colours.
            with self.layer.events.data.blocker():
                self.layer.remove(list(new))
        added = [roi for roi in new.values() if not self._is_slip(roi)]
        if added and self.tool == "hole" and selected:
            changed, added = [*changed, _cut(selected, added[0])], []
        self._replace([*changed, *added], before.keys() - shapes.shown.keys())
        if added:
            self._session.select(added[-1].id)
        self._session.sketch(None)
        if new and self.layer.mode.startswith("add"):
            self.use("move")

    def _is_slip(self, roi: Roi) -> bool:
        """A mere click with a drawing tool leaves a speck that nobody meant."""
        extent = np.ptp(roi.vertices, axis=0) / self._camera.pixel
        return self.layer.mode.startswith("add") and extent.max() <= 2 * CLICK_PIXELS

    def _replace(self, put: list[Roi], gone: set[str]) -> None:
        if review := self._session.review:
            removed = [roi for roi in review.rois if roi.id in gone]
            rejected = [replace(roi, status="rejected") for roi in removed if roi.reason]
            review.change(put=[*put, *rejected], remove=[roi.id for roi in removed if not roi.reason])


def _cut(roi: Roi, hole: Roi) -> Roi:
    rest = roi.geometry.difference(hole.geometry)
    if rest.is_empty or rest.area == roi.geometry.area:
        return roi
    shape = Roi.from_geometry(rest)
    return replace(roi, kind=shape.kind, vertices=shape.vertices)
