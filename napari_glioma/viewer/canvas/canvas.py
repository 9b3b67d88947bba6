"""Everything that one dock puts on the canvas."""

from napari_glioma.viewer.canvas.camera import Camera
from napari_glioma.viewer.canvas.legend import Legend, Readout
from napari_glioma.viewer.canvas.map_layers import MapLayers
from napari_glioma.viewer.canvas.overview import Overview
from napari_glioma.viewer.canvas.region_layers import RegionLayers
from napari_glioma.viewer.canvas.side_by_side import SideBySide
from napari_glioma.viewer.canvas.slide_layer import SlideLayer
from napari_glioma.viewer.canvas.stage import Stage
from napari_glioma.viewer.state.workspace import Workspace


class Canvas:
    def __init__(self, stage: Stage, workspace: Workspace) -> None:
        self._workspace = workspace
        self.camera = camera = Camera(stage, workspace.session)
        self.slide = SlideLayer(stage, workspace.session, camera)
        self.maps = MapLayers(stage, workspace)
        self.regions = RegionLayers(stage, workspace, camera)
        self.side_by_side = SideBySide(stage, workspace, camera)
        self.overview = Overview(stage, workspace.session, camera)
        self.legend = Legend(stage, self.maps)
        self.readout = Readout(stage, workspace, camera)
        # napari moves its camera in the middle of drawing, which is no time to change the layers.
        self._settling = stage.timer(30, self._on_settled)
        camera.moved.connect(lambda: self._settling.start())
        workspace.guide.visited.connect(lambda each: camera.visit(each.roi.geometry.bounds, each.magnification))

    def _on_settled(self) -> None:
        self._workspace.analyser.focus = self.camera.centre
        if power := self.camera.power:
            self._workspace.display.follow(power)
