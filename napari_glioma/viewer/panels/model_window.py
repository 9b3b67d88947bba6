"""The choice of model and device."""

from pathlib import Path

from magicgui.types import FileDialogMode
from magicgui.widgets import ComboBox, Container, FileEdit
from qtpy.QtWidgets import QWidget

from napari_glioma.viewer import widgets
from napari_glioma.viewer.state.engine import Engine, devices
from napari_glioma.viewer.state.workspace import Workspace


class ModelWindow(widgets.Window):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, "Model and device")
        self._analyser, work = workspace.analyser, workspace.session.work
        self.folder = FileEdit(
            label="Model folder",
            mode=FileDialogMode.EXISTING_DIRECTORY,
            nullable=True,
            value=self._analyser.engine.folder,
        )
        self.folder.line_edit.native.setPlaceholderText("Empty for the bundled model")
        self.device = ComboBox(label="Device", choices=[("Automatic", "auto")])
        self._form = Container(widgets=[self.folder, self.device])
        self._form.native.setMinimumWidth(480)
        self.status = widgets.label()
        self.apply = widgets.button("Use these", self._load)
        self._loading, self._listing = (work.lane(self.status.setText) for _ in range(2))
        self.fill(self._form.native, self.status, None, widgets.row(None, self.apply))

    def present(self) -> None:
        """The devices are listed only now, because that takes torch, and each time, because free memory changes."""
        self.status.setText("Looking for devices…")
        self._listing.run(lambda _: devices(), self._show_devices)
        super().present()

    def _show_devices(self, found: list[tuple[str, str]]) -> None:
        self.device.choices = found
        if self._analyser.engine.device in self.device.choices:
            self.device.value = self._analyser.engine.device
        if not self._loading.busy:
            self.status.clear()

    def _load(self) -> None:
        """The choice takes effect only once the model has loaded."""
        typed = self.folder.line_edit.value.strip()
        engine = Engine(Path(typed).expanduser() if typed else None, self.device.value)

        def use(name: str) -> None:
            self._analyser.use(engine)
            self.status.setText(f"Analyse now uses {name}.")

        self.status.setText("Loading the model…")
        self._loading.run(lambda request: engine.name(request.progress), use)
