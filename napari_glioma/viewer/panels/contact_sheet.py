"""Every head at every scale, at a glance."""

from functools import partial

from qtpy.QtCore import QRectF, QSize, Qt
from qtpy.QtGui import QPainter, QPixmap
from qtpy.QtWidgets import QGridLayout, QPushButton, QScrollArea, QWidget

from napari_glioma.result import Maps
from napari_glioma.viewer import widgets
from napari_glioma.viewer.state import pictures
from napari_glioma.viewer.state.pictures import Picture
from napari_glioma.viewer.state.session import Opened
from napari_glioma.viewer.state.workspace import Workspace

CELL = QSize(170, 130)
LARGEST = QSize(1300, 680)
EXPLANATION = (
    "Yellow is the most attended, by rank within each picture. The figure is that scale's share of the head's "
    "attention: compare it with the scale's share of the fields. Click a picture to lay it over the slide."
)

Key = tuple[int, int | None]
"""A scale and a head."""


class ContactSheet(widgets.Window):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, "Attention: every head at every scale")
        self._session, self._analyser, self._display = workspace.session, workspace.analyser, workspace.display
        self._lane = self._session.work.lane(self._session.warned.emit)
        self.cells: dict[Key, QPushButton] = {}
        self._scroll = QScrollArea()
        self.fill(widgets.label(EXPLANATION), self._scroll)
        self._analyser.maps_changed.connect(self._on_maps)

    def present(self) -> None:
        if (analysis := self._analyser.finished) and (opened := self._session.opened):
            self._lane.run(lambda _: _draw(analysis.maps), partial(self._show, opened, analysis.maps))

    def _on_maps(self) -> None:
        self._lane.cancel()
        self.hide()

    def _show(self, opened: Opened, maps: Maps, drawn: dict[Key, Picture]) -> None:
        grid, self.cells = QGridLayout(), {}
        grid.setSpacing(4)
        for scale, each in enumerate(maps.attention):
            name = each.fields.scale.label.replace(" (", "\n(")
            grid.addWidget(
                widgets.label(f"{name}\n{maps.node_share(scale):.0%} of the fields", wrap=False), 2 * scale, 0
            )
        for (scale, head), picture in drawn.items():
            cell = self.cells[scale, head] = widgets.button("", partial(self._choose, scale, head), checkable=True)
            composed = _compose(opened, picture)
            cell.setIcon(widgets.icon(composed))
            cell.setIconSize(composed.size())
            cell.setAccessibleName(picture.title)
            cell.setChecked((scale, head) == (self._display.scale, self._display.head))
            name, place = ("Mean", 1) if head is None else (f"Head {head + 1}", head + 2)
            grid.addWidget(cell, 2 * scale, place)
            caption = widgets.label(f"{name}: {maps.attention[scale].share(head):.0%}", wrap=False)
            grid.addWidget(caption, 2 * scale + 1, place, Qt.AlignmentFlag.AlignHCenter)
        self._scroll.setWidget(sheet := widgets.holder(grid))
        self.resize((sheet.sizeHint() + QSize(40, 90)).boundedTo(LARGEST))
        super().present()

    def _choose(self, scale: int, head: int | None) -> None:
        self._display.choose(kind="attention", scale=scale, head=head)
        self.hide()


def _draw(maps: Maps) -> dict[Key, Picture]:
    heads = (None, *range(maps.heads))
    return {
        (scale, head): pictures.attention(each, head) for scale, each in enumerate(maps.attention) for head in heads
    }


def _compose(opened: Opened, picture: Picture) -> QPixmap:
    fit = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    composed, fields = widgets.pixmap(opened.thumbnail).scaled(CELL, *fit), picture.fields
    overlay = widgets.pixmap(picture.pixels)
    painter = QPainter(composed)
    painter.scale(composed.width() / opened.slide.width, composed.height() / opened.slide.height)
    painter.setOpacity(0.85)
    place = QRectF(*fields.origin, fields.size[0] * fields.shape[1], fields.size[1] * fields.shape[0])
    painter.drawPixmap(place, overlay, QRectF(overlay.rect()))
    painter.end()
    return composed
