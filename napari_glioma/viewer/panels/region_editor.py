"""The selected region: its class, its note, and what the model says of it."""

from qtpy.QtWidgets import QInputDialog, QLineEdit, QWidget

from napari_glioma.result import Prediction
from napari_glioma.rois import Roi
from napari_glioma.viewer import widgets
from napari_glioma.viewer.state import words
from napari_glioma.viewer.state.workspace import Workspace


class RegionEditor(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._session = workspace, workspace.session
        self.classes = widgets.Chooser("Class (1 to 9)", self._on_class)
        self.note = QLineEdit()
        self.note.setPlaceholderText("Note (T)")
        self.note.textEdited.connect(self._on_note)
        self.about, self.answers = widgets.label(), widgets.label()
        self.answers.setMinimumHeight(2 * self.answers.fontMetrics().lineSpacing() + 2)
        fields = widgets.row(self.classes, self.note)
        fields.setStretch(0, 1)
        fields.setStretch(1, 1)
        self.setLayout(widgets.column(fields, self.about, self.answers, spacing=2))
        for signal in (
            self._session.selection_changed,
            self._session.review_changed,
            workspace.questions.answers_changed,
            workspace.analyser.call_changed,
            workspace.display.changed,
        ):
            signal.connect(self._show)
        self._show()

    def give_class(self, index: int) -> None:
        if index < len(classes := self._session.annotations.classes):
            self._workspace.guide.relabel(classes[index].name)

    def _on_class(self, name: str | None) -> None:
        if name is None and (review := self._session.review):
            typed, given = QInputDialog.getText(self, "New class", "Name of the class:")
            name = review.add_class(typed).name if given and typed.strip() else None
        if name is not None:
            self._workspace.guide.relabel(name)
        self._show()

    def _on_note(self, note: str) -> None:
        if (review := self._session.review) and (roi := self._session.selected):
            review.update(roi.id, note=note)

    def _show(self) -> None:
        selected = self._session.selected
        classes = [
            (f"{key}  {each.name}" if key <= 9 else each.name, each.name)
            for key, each in enumerate(self._session.annotations.classes, 1)
        ]
        self.classes.offer([("No class", ""), *classes, ("New class…", None)], selected.class_name if selected else "")
        if (note := selected.note if selected else "") != self.note.text():
            self.note.setText(note)
        for each in (self.classes, self.note):
            each.setEnabled(selected is not None)
        roi = self._session.draft or selected
        if roi is None:
            self.about.setText("Draw or click a region to ask about it." if self._session.opened else "")
        else:
            confirmed, size = roi.status == "confirmed", words.size(roi, self._session.spacing)
            parts = (roi.name, size) if confirmed else (roi.status.capitalize(), roi.reason or roi.name)
            self.about.setText(" · ".join(filter(None, parts)))
        self._show_answers(roi)

    def _show_answers(self, roi: Roi | None) -> None:
        answers, task = self._workspace.questions.answers, self._workspace.display.task
        text, reasons = "", []
        if roi and roi.is_artefact:
            text = "Left out of the slide's call."
        elif roi and answers and task:
            named: dict[str, Prediction] = {"Alone": answers.alone, "Without it": answers.without}
            text = "\n".join(f"{name}: {words.answer(task, call)}" for name, call in named.items())
            reasons = [f"{name}: {call.reason}" for name, call in named.items() if call.reason]
        elif roi:
            text = self._workspace.analyser.obstacle or ""
        self.answers.setText(text)
        self.answers.setToolTip("".join(map(widgets.tip, reasons)))
