"""How each class is spread over the tissue: its quantile function, and its share."""

from dataclasses import dataclass, replace
from html import escape

import numpy as np
import shapely
from numpy.typing import NDArray
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QLabel, QSizePolicy, QWidget

from napari_glioma.core.task import Task
from napari_glioma.maps.colours import class_colours
from napari_glioma.result import Maps, Use
from napari_glioma.viewer import widgets
from napari_glioma.viewer.state.workspace import Workspace

LEVELS = np.linspace(0, 1, 101)
EXPLANATION = (
    "Each line is one class's probability over the voting fields, from its weakest field to its strongest. "
    "A line that stays high means the class is everywhere; one that rises only at the end means a focus."
)


@dataclass(frozen=True, eq=False)
class Spread:
    task: Task
    curves: NDArray[np.float32]
    shares: NDArray[np.float64]


class Plot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.spread: Spread | None = None
        self.setMinimumSize(440, 160)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if not self.spread:
            return
        ink, line = self.palette().color(self.foregroundRole()), self.fontMetrics().height()
        area = QRectF(self.rect()).adjusted(3 * line, line / 2, -1.5 * line, -2.4 * line)
        faint, centre = QColor(ink), Qt.AlignmentFlag.AlignCenter
        faint.setAlpha(40)

        def at(x: float, y: float) -> QPointF:
            return QPointF(area.left() + x * area.width(), area.bottom() - y * area.height())

        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for tick in (0, 0.25, 0.5, 0.75, 1):
            painter.setPen(faint)
            painter.drawLine(at(0, tick), at(1, tick))
            painter.setPen(ink)
            painter.drawText(QRectF(0, at(0, tick).y() - line / 2, 2.8 * line, line), centre, f"{tick:g}")
            painter.drawText(QRectF(at(tick, 0).x() - 40, area.bottom() + 2, 80, line), centre, f"{tick:.0%}")
        painter.drawText(
            QRectF(area.left(), self.height() - line, area.width(), line), centre, "Fields, by probability"
        )
        for colour, curve in zip(class_colours(self.spread.task.classes).values(), self.spread.curves.T, strict=True):
            painter.setPen(QPen(QColor(colour), 2))
            painter.drawPolyline(QPolygonF([at(x, float(y)) for x, y in zip(LEVELS, curve, strict=True)]))
        painter.end()


class QuantileWindow(widgets.Window):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, "Spread of the classes")
        self._analyser, self._display = workspace.analyser, workspace.display
        self._lane = workspace.session.work.lane(workspace.session.warned.emit)
        self.plot, self.shares = Plot(), QLabel()
        self.shares.setTextFormat(Qt.TextFormat.RichText)
        self.fill(widgets.label(EXPLANATION), self.plot, self.shares)
        self.resize(520, 520)
        for signal in (self._analyser.call_changed, self._display.changed):
            signal.connect(self._refresh)

    def present(self) -> None:
        super().present()
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        maps, call, task = self._analyser.maps, self._analyser.call, self._display.task
        artefacts = self._analyser.artefacts
        if maps and task and call and call.status == "called":
            self._lane.run(lambda _: _spread(maps, task, artefacts), self._show)
        else:
            self._lane.cancel()
            self._show(None)

    def _show(self, spread: Spread | None) -> None:
        self.plot.spread = spread
        self.plot.update()
        if not spread:
            self.shares.setText("There is no call to explain.")
            return
        rows = (
            f'<tr><td bgcolor="{colour}" width="14"></td><td>&nbsp;{escape(spread.task.full_name(name))}&nbsp;</td>'
            f'<td align="right">{share:.0%}</td></tr>'
            for (name, colour), share in zip(class_colours(spread.task.classes).items(), spread.shares, strict=True)
        )
        self.shares.setText(
            f"<b>Share of the voting tissue in which each is likeliest</b><table>{''.join(rows)}</table>"
        )


def _spread(maps: Maps, task: Task, artefacts: shapely.Geometry | None) -> Spread:
    if artefacts is not None:
        maps = replace(maps, use=np.where(maps.finest.within(artefacts), np.uint8(Use.MARKED), maps.use))
    return Spread(task, maps.quantile_functions(task.name, LEVELS), maps.class_shares(task.name))
