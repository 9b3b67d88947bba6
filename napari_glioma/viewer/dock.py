"""The dock: the state, the canvas and the five sections, put together and taken apart."""

import gc
from functools import partial

import napari
from qtpy.QtCore import QEvent, QObject, QSize
from qtpy.QtWidgets import QApplication, QMessageBox, QSizePolicy, QWidget

from napari_glioma.viewer import widgets
from napari_glioma.viewer.arrivals import Arrivals
from napari_glioma.viewer.canvas.canvas import Canvas
from napari_glioma.viewer.canvas.stage import Stage
from napari_glioma.viewer.keys import KeysWindow
from napari_glioma.viewer.panels.export_panel import ExportPanel
from napari_glioma.viewer.panels.maps_panel import MapsPanel
from napari_glioma.viewer.panels.notices import Notices
from napari_glioma.viewer.panels.regions_panel import RegionsPanel
from napari_glioma.viewer.panels.result_panel import ResultPanel
from napari_glioma.viewer.panels.slide_panel import SlidePanel
from napari_glioma.viewer.state.workspace import Workspace

WIDTH = 400


class GliomaDock(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.closed = False
        self._closing = False
        self.workspace = workspace = Workspace()
        self.stage = stage = Stage(napari_viewer, self)
        self.canvas = Canvas(stage, workspace)
        self.notices = Notices(workspace.session)
        self.slide = SlidePanel(workspace, self.show_keys)
        self.result = ResultPanel(workspace, draw=partial(self.canvas.regions.use, "freehand"))
        self.maps = MapsPanel(workspace)
        self.regions = RegionsPanel(workspace, self.canvas)
        self.export = ExportPanel(workspace)
        self.keys = KeysWindow(self)
        self._arrivals = Arrivals(stage, workspace.session)

        sections = widgets.column(self.slide, self.result, self.maps, self.regions, self.export, spacing=7)
        sections.setStretch(3, 1)
        self.sections = widgets.Tall(sections)
        layout = widgets.column(self.notices, self.sections, spacing=0)
        layout.setContentsMargins(2, 0, 4, 0)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

        self.regions.editor.note.returnPressed.connect(stage.canvas.setFocus)
        workspace.session.saved_changed.connect(self._on_saved)
        stage.on(stage.viewer.events.theme, self._wear_theme)
        self._wear_theme()
        stage.window.installEventFilter(self)
        if application := QApplication.instance():
            application.aboutToQuit.connect(self.shut_down)

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, 600)

    def show_keys(self) -> None:
        self.keys.present()

    def shut_down(self) -> None:
        """Stop all work and let go of the slide and the viewer. Nothing waits for a thread."""
        if not self.closed:
            self.closed = True
            self.workspace.session.close()
            self.stage.undo.close()
            gc.unfreeze()  # Loading a model froze it.

    def event(self, event: QEvent | None) -> bool:
        if event and event.type() == QEvent.Type.ParentChange and self.parent() is None and not self.closed:
            # The dock was closed, and the window stays. Regions that nobody saves any more must not be left to edit.
            self._insist_on_saving()
            self.shut_down()
            self.stage.clear()
        return super().event(event)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event is None or self.closed:
            return False
        if event.type() == QEvent.Type.WindowActivate:
            self.workspace.session.save()
        elif event.type() == QEvent.Type.Close:
            if not self._may_close():
                event.ignore()
                return True
            self._closing = True  # napari may yet ask, and the user may say no.
            if not self.stage.window.isVisible():
                self.shut_down()
        elif event.type() == QEvent.Type.Hide and self._closing and not event.spontaneous():
            self.shut_down()
        return False

    def _may_close(self) -> bool:
        answers = QMessageBox.StandardButton
        question = "A review could not be saved, and closing loses its latest changes. Close all the same?"
        return (
            self._save_all()
            or QMessageBox.warning(self, "Not saved", question, answers.Close | answers.Cancel, answers.Cancel)
            == answers.Close
        )

    def _insist_on_saving(self) -> None:
        """napari closes a dock without asking it, so there is no going back, only trying again."""
        answers = QMessageBox.StandardButton
        question = "A review could not be saved. Make room or restore access, and retry, or discard its latest changes."
        while not self._save_all():
            choices = answers.Retry | answers.Discard
            if QMessageBox.warning(self.stage.window, "Not saved", question, choices, answers.Retry) == answers.Discard:
                return

    def _save_all(self) -> bool:
        session = self.workspace.session
        session.leaving.emit()
        if session.unsaved:
            session.save()
        return not session.unsaved

    def _on_saved(self) -> None:
        """A failed save has to be seen, even if the dock was hidden."""
        if self.workspace.session.unsaved and (frame := self.parentWidget()):
            frame.show()

    def _wear_theme(self) -> None:
        self.setStyleSheet(widgets.style_sheet(self.stage.viewer.theme))
        self.regions.wear(self.stage.viewer.theme)
