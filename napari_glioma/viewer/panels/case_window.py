"""Every listed slide's result, and the combined result of one patient's."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from napari_glioma.viewer import widgets
from napari_glioma.viewer.state import words
from napari_glioma.viewer.state.case import Standing
from napari_glioma.viewer.state.workspace import Workspace


class CaseWindow(widgets.Window):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, "Case")
        self._session, self._case = workspace.session, workspace.case
        self.table = table = QTableWidget(0, 3)
        table.setHorizontalHeaderLabels(["Same patient", "Slide", "Result"])
        if (across := table.horizontalHeader()) is not None:
            across.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            across.setStretchLastSection(True)
        table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        table.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        table.cellClicked.connect(self._on_clicked)
        self.combined, self.about = widgets.label(role="headline"), widgets.label()
        self.analyse_rest = widgets.button("Analyse the rest", self._case.analyse_rest)
        self.fill(table, self.combined, self.about, widgets.row(None, self.analyse_rest))
        self.resize(720, 360)
        self._case.changed.connect(self._show)
        self._session.slide_changed.connect(self._refresh)

    def present(self) -> None:
        super().present()
        self._refresh()

    def _refresh(self) -> None:
        if self.isVisible():
            self._case.refresh()
            self._show()

    def _on_clicked(self, row: int, column: int) -> None:
        path = self._session.paths[row]
        if column == 0:
            self._case.include(path, path not in self._case.one_patient)
        elif path != self._session.path:
            self._session.open(path)

    def _show(self) -> None:
        if not self.isVisible():
            return
        self.table.setRowCount(len(self._session.paths))
        for row, path in enumerate(self._session.paths):
            standing = self._case.standings.get(path, "…")
            result = standing if isinstance(standing, str) else _calls(standing)
            reason = standing if isinstance(standing, str) else standing.call.reason or ""
            for column, (text, hint) in enumerate((("", ""), (path.name, str(path)), (result, reason))):
                item = QTableWidgetItem(text)
                item.setFlags(Qt.ItemFlag.ItemIsEnabled)
                item.setToolTip(widgets.tip(hint))
                if column == 0:
                    ticked = path in self._case.one_patient
                    item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
                self.table.setItem(row, column, item)
        if isinstance(combined := self._case.combined(), str):
            widgets.say(self.combined, "")
            self.about.setText(combined)
            return
        standing, called = combined
        widgets.say(self.combined, f"One patient: {_calls(standing)}")
        names = ", ".join(path.name for path in self._session.paths if path in self._case.one_patient)
        mean = standing.call.reason or f"The mean of those with a call ({called}), without their artefacts."
        self.about.setText(f"You ticked {names} as one patient's slides. {mean}")


def _calls(standing: Standing) -> str:
    return " · ".join(dict.fromkeys(words.call(task, standing.call) for task in standing.tasks))
