"""Everything that one dock puts on the canvas."""

from collections.abc import Callable

from napari_glioma.session.session import Session
from napari_glioma.viewer.adapter import NapariAdapter
from napari_glioma.viewer.canvas.camera import Camera
from napari_glioma.viewer.canvas.legend import LegendBox, Readout
from napari_glioma.viewer.canvas.map_layers import MapLayers
from napari_glioma.viewer.canvas.overview import Overview
from napari_glioma.viewer.canvas.own_layers import OwnLayers
from napari_glioma.viewer.canvas.region_layers import RegionLayers
from napari_glioma.viewer.canvas.side_by_side import SideBySide
from napari_glioma.viewer.canvas.slide_layer import SlideLayer


class Canvas:
    def __init__(self, adapter: NapariAdapter, session: Session) -> None:
        self._session = session
        self.layers = layers = OwnLayers(adapter)
        self.camera = camera = Camera(adapter, session.slides)
        self.slide = SlideLayer(adapter, layers, session.slides, camera)
        self.maps = MapLayers(adapter, layers, session)
        self.regions = RegionLayers(adapter, layers, session, camera)
        self.side_by_side = SideBySide(adapter, session, camera)
        self.overview = Overview(adapter, session.slides, camera)
        self.legend = LegendBox(adapter, self.maps)
        self.readout = Readout(adapter, layers, session, camera)
        # napari moves its camera in the middle of drawing, which is no time to change the layers.
        self._settling = adapter.timer(30, self._on_settled)
        camera.moved.connect(lambda: self._settling.start())
        session.suggestions.visited.connect(lambda each: camera.visit(each.roi.geometry.bounds, each.magnification))

        # Adding a layer is slow, so ours are added one by one after the first slide's image, and not when they are due.
        self._to_add: list[Callable[[], object]] = [self.maps.attach, *self.regions.attachments]
        self._adding = adapter.timer(50, self._add_next_layer)
        session.slides.changed.connect(lambda: self._adding.start())

    def _add_next_layer(self) -> None:
        if self._to_add and self._session.slides.opened:
            self._to_add.pop(0)()
            self._adding.start()

    def _on_settled(self) -> None:
        self._session.analyser.focus = self.camera.centre
        if power := self.camera.power:
            self._session.display.follow(power)
