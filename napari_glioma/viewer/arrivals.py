"""Slides and regions that come by a drop or by napari's File menu, and go to the dock."""

from pathlib import Path

from napari.layers import Layer
from napari.settings import get_settings
from qtpy.QtCore import QEvent, QObject
from qtpy.QtGui import QDropEvent
from qtpy.QtWidgets import QWidget

from napari_glioma.rois import ANNOTATION_EXTENSIONS
from napari_glioma.slide import looks_like_slide
from napari_glioma.viewer.app import PLUGIN
from napari_glioma.viewer.canvas.outlines import SOURCE_KEY
from napari_glioma.viewer.canvas.slide_layer import SLIDE_KEY
from napari_glioma.viewer.canvas.stage import Stage
from napari_glioma.viewer.state.session import Session

ONLY_SLIDES = ("svs", "ndpi", "mrxs", "scn", "bif", "vms", "vmu", "svslide")


class Arrivals(QObject):
    def __init__(self, stage: Stage, session: Session) -> None:
        super().__init__(stage.parent)
        self._stage, self._session = stage, session
        stage.parent.setAcceptDrops(True)
        for target in (stage.parent, stage.qt_viewer, *stage.canvas.findChildren(QWidget)):
            if target.acceptDrops():
                target.installEventFilter(self)
        taking = stage.timer(0, self._take_over)
        stage.on(stage.viewer.layers.events.inserted, taking.start)
        taking.start()
        _prefer_our_reader()

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        """A dropped slide never reaches napari, whose own reader would load it whole."""
        # Entering and moving are kinds of drop event too.
        if not isinstance(event, QDropEvent) or not (dropped := event.mimeData()):
            return False
        paths = [Path(url.toLocalFile()) for url in dropped.urls() if url.isLocalFile()]
        regions = [path for path in paths if path.suffix.lower() in ANNOTATION_EXTENSIONS]
        slides = [path for path in paths if (path.is_dir() and path.suffix != ".zarr") or looks_like_slide(path)]
        if not (slides or regions):
            return False
        event.acceptProposedAction()
        if event.type() == QEvent.Type.Drop:
            self._open(slides, regions)
        return True

    def _take_over(self) -> None:
        """Layers from the plugin's readers are only pixels and shapes. The dock opens their files in their place."""
        new: list[Layer] = [
            layer for layer in self._stage.viewer.layers if layer.visible and not self._stage.owns(layer)
        ]
        slides, regions = ([each for each in new if key in each.metadata] for key in (SLIDE_KEY, SOURCE_KEY))
        for layer in (*slides, *regions):
            self._stage.discard(layer)
        self._open([each.metadata[SLIDE_KEY] for each in slides], [each.metadata[SOURCE_KEY] for each in regions])

    def _open(self, slides: list[Path], regions: list[Path]) -> None:
        if len(slides) > 1 and regions:
            self._session.add(slides)
            self._session.warned.emit("The regions were not imported: drop them on the one slide that they belong to.")
        elif slides:
            self._session.add(slides, then=(lambda: self._session.import_regions(regions)) if regions else None)
        elif regions:
            self._session.import_regions(regions)


def _prefer_our_reader() -> None:
    """For File > Open, in formats that hold nothing but slides, and where the user has not chosen a reader."""
    settings = get_settings().plugins
    ours = {f"*.{spelling}": PLUGIN for each in ONLY_SLIDES for spelling in (each, each.upper())}
    settings.extension2reader = ours | settings.extension2reader
