"""The choice of model and device."""

from dataclasses import replace
from pathlib import Path

from magicgui.types import FileDialogMode
from magicgui.widgets import ComboBox, Container, FileEdit
from qtpy.QtWidgets import QWidget

from napari_glioma.session.model_host import ModelChoice, ModelIdentity
from napari_glioma.session.session import Session
from napari_glioma.viewer import widgets


class ModelWindow(widgets.Window):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Model and device")
        self._analyser = session.analyser
        self.folder = FileEdit(
            label="Model folder",
            mode=FileDialogMode.EXISTING_DIRECTORY,
            nullable=True,
            value=self._analyser.model.choice.folder,
        )
        self.folder.line_edit.native.setPlaceholderText("Empty for the bundled model")
        self.device = ComboBox(label="Device", choices=[("Automatic", "auto")])
        self._form = Container(widgets=[self.folder, self.device])
        self._form.native.setMinimumWidth(480)
        self.status = widgets.label()
        self.apply = widgets.button("Use these", self._load)
        self._loading, self._listing = (session.runner.job(self.status.setText) for _ in range(2))
        self.fill(self._form.native, self.status, None, widgets.row(None, self.apply))

    def present(self) -> None:
        """The devices are listed only now, because that is slow, and each time, because free memory changes."""
        self.status.setText("Looking for devices…")
        self._listing.start(lambda _: self._analyser.model.devices(), self._show_devices)
        super().present()

    def _show_devices(self, found: list[tuple[str, str]]) -> None:
        self.device.choices = found
        if self._analyser.model.choice.device in self.device.choices:
            self.device.value = self._analyser.model.choice.device
        if not self._loading.busy:
            self.status.clear()

    def _load(self) -> None:
        """The choice takes effect only once the model has loaded."""
        typed = self.folder.line_edit.value.strip()
        choice = ModelChoice(Path(typed).expanduser() if typed else None, self.device.value)
        model = replace(self._analyser.model, choice=choice)

        def use(identity: ModelIdentity) -> None:
            self._analyser.use(choice, identity)
            self.status.setText(f"Analyse now uses {identity.name}.")

        self.status.setText("Loading the model…")
        self._loading.start(lambda _: model.load(), use)
