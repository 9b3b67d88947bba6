"""A second view, of plain H&E, that moves with the first."""

from napari.components import ViewerModel
from napari.qt import QtViewer

from napari_glioma.session.session import Session
from napari_glioma.session.slides import OpenSlide
from napari_glioma.viewer.adapter import NapariAdapter
from napari_glioma.viewer.canvas.camera import Camera
from napari_glioma.viewer.canvas.slide_layer import Image


class SideBySide:
    def __init__(self, adapter: NapariAdapter, session: Session, camera: Camera) -> None:
        self.view: QtViewer | None = None
        """Made when it is first asked for."""
        self._adapter, self._slides, self._display = adapter, session.slides, session.display
        self._camera = camera
        self._layer = Image()
        self._holds: OpenSlide | None = None
        self._copying = False
        self._display.changed.connect(self._show)
        self._slides.changed.connect(self._show)

    def _show(self) -> None:
        on = self._display.preferences.side_by_side
        if self.view is None and not on:
            return
        view = self.view = self.view or self._make()
        opened = self._slides.opened if on else None
        if opened is not self._holds:
            self._holds = opened
            self._layer.show(opened)
            self._layer.visible = opened is not None
        if view.isHidden() == on:
            # napari keeps the field of view through a resize, whereas a pathologist expects to keep the power.
            camera = self._adapter.viewer.scene.camera
            zoom, centre, fitted = camera.zoom, camera.center, self._camera.sees_all
            self._copying = True
            view.setVisible(on)
            self._adapter.window.centralWidget().layout().activate()
            self._copying = False
            camera.zoom, camera.center = zoom, centre
            if self._adapter.dedicated:  # The scale bar moves over to the plain view, and leaves the legend its room.
                self._adapter.viewer.canvas.overlays.scale_bar.visible = not on
            if fitted:
                self._camera.fit()
            self._copy(self._adapter.viewer, view.viewer)

    def _make(self) -> QtViewer:
        adapter, plain = self._adapter, ViewerModel()
        plain.add_layer(self._layer)
        plain.canvas.overlays.scale_bar.visible = plain.canvas.overlays.scale_bar.box = True
        view = QtViewer(plain)
        view.setAcceptDrops(False)
        view.hide()
        row = adapter.window.centralWidget().layout()
        row.addWidget(view, 1)
        view.lower()
        row.setStretchFactor(adapter.qt_viewer, 1)
        adapter.undo.callback(view.close)
        for event in ("zoom", "center"):
            adapter.on(adapter.viewer.scene.camera.events[event], lambda: self._copy(adapter.viewer, plain))
            adapter.on(plain.scene.camera.events[event], lambda: self._copy(plain, adapter.viewer))
        adapter.on(adapter.viewer.events.theme, lambda: setattr(plain, "theme", adapter.viewer.theme))
        return view

    def _copy(self, source: ViewerModel, target: ViewerModel) -> None:
        if self._holds and not self._copying:
            self._copying = True
            try:
                target.scene.camera.zoom = source.scene.camera.zoom
                target.scene.camera.center = source.scene.camera.center
            finally:
                self._copying = False
