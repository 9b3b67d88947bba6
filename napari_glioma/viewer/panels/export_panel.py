"""The last section: the pathologist's conclusion, and files for other people and programs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QInputDialog, QPlainTextEdit, QWidget

from napari_glioma.core.errors import GliomaError
from napari_glioma.export import export_maps, export_overview, export_pictures, export_regions, export_report
from napari_glioma.result import Prediction
from napari_glioma.rois import ANNOTATION_EXTENSIONS
from napari_glioma.viewer import widgets
from napari_glioma.viewer.canvas.camera import POWERS
from napari_glioma.viewer.state.snapshot import Snapshot
from napari_glioma.viewer.state.work import Request
from napari_glioma.viewer.state.workspace import Workspace

NO_RESULT = "The maps can be saved once the slide has a result."
REGION_FORMATS = {
    "geojson": ("QuPath GeoJSON", ".geojson"),
    "asap": ("ASAP XML", ".xml"),
    "imagescope": ("ImageScope XML", ".xml"),
    "csv": ("a CSV table", ".csv"),
}


class ExportPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = session = workspace.session
        self._analyser = workspace.analyser
        self._lane = session.work.lane(session.warned.emit)
        self.conclusion = QPlainTextEdit()
        self.conclusion.setPlaceholderText("Your conclusion, for the report (Shift+T)")
        self.conclusion.setTabChangesFocus(True)
        self.conclusion.setFixedHeight(2 * self.conclusion.fontMetrics().lineSpacing() + 14)
        self.conclusion.textChanged.connect(self._on_typed)
        formats = {f"Regions as {name}…": partial(self.regions, key) for key, (name, _) in REGION_FORMATS.items()}
        self.files = widgets.menu_button(
            "Save",
            {
                **formats,
                "Pictures of the regions, with masks…": self.pictures,
                "Maps for QuPath…": partial(self._maps, export_maps, "QuPath GeoJSON", "-maps.geojson"),
                "Overview picture…": partial(self._maps, export_overview, "PNG picture", "-overview.png"),
            },
        )
        self.report_button = widgets.button("Report…", self.report, "A printable page (Ctrl+P)")
        self.import_button = widgets.button("Import regions…", self._import, "From QuPath, ASAP, ImageScope or HALO")
        self.setLayout(
            widgets.column(
                widgets.heading("Export", None, self.import_button, self.files, self.report_button), self.conclusion
            )
        )
        for signal in (session.slide_changed, session.review_changed, self._lane.changed):
            signal.connect(self._show)
        self._show()

    def regions(self, format: str = "geojson") -> None:
        def export(path: Path, overwrite: bool, it: Snapshot, request: Request) -> None:
            calls = self._region_calls(it, request) if format in ("geojson", "csv") else {}
            findings = (it.slide, it.annotations, it.analysis, it.call)
            export_regions(path, *findings, region_calls=calls, format=format, overwrite=overwrite)

        self._save(*REGION_FORMATS[format], export)

    def report(self) -> None:
        def export(path: Path, overwrite: bool, it: Snapshot, request: Request) -> None:
            findings = (it.slide, it.analysis, it.annotations, it.conclusion, it.call)
            export_report(path, *findings, region_calls=self._region_calls(it, request), overwrite=overwrite)

        if self._analyser.analysis and not self._analyser.call and not self._analyser.obstacle:
            self._session.informed.emit("The call is not ready. Save the report once it shows.")
        else:
            self._save("HTML report", "-report.html", export)

    def pictures(self) -> None:
        powers = [f"{power}x" for power in POWERS]
        power, given = QInputDialog.getItem(self, "Pictures", "Magnification:", powers, 2, False)
        folder = QFileDialog.getExistingDirectory(self, "Folder for the pictures", self._folder) if given else ""

        def export(it: Snapshot, request: Request) -> None:
            chosen = POWERS[powers.index(power)]
            export_pictures(Path(folder), it.slide, it.annotations, chosen, progress=request.progress)

        if folder:
            self._run(Path(folder), export)

    def _maps(self, write: Callable[..., object], kind: str, ending: str) -> None:
        def export(path: Path, overwrite: bool, it: Snapshot, request: Request) -> None:
            if it.call is None:  # It may have gone while the dialog was open.
                raise GliomaError(NO_RESULT)
            write(path, it.slide, it.analysis, it.call, overwrite=overwrite)

        if self._analyser.call:
            self._save(kind, ending, export)
        else:
            self._session.informed.emit(NO_RESULT)

    def _region_calls(self, it: Snapshot, request: Request) -> dict[str, Prediction]:
        """A model that is missing must not keep the user's regions from being saved."""
        try:
            return it.region_calls(request.progress)
        except GliomaError as error:
            request.post(self._session.warned.emit, f"The regions' own calls are left out of this file. {error}")
            return {}

    def _save(self, kind: str, ending: str, export: Callable[[Path, bool, Snapshot, Request], None]) -> None:
        if not self._session.opened or self._lane.busy:
            return
        offered = self._beside(ending)
        name, _ = QFileDialog.getSaveFileName(self, f"Save {kind}", str(offered), f"{kind} (*{offered.suffix})")
        if name:
            # The dialog has asked about replacing the name that it gave, and about no other.
            asked = Path(name).suffix.lower() == offered.suffix
            path = Path(name if asked else name + offered.suffix)
            self._run(path, partial(export, path, asked))

    def _run(self, path: Path, export: Callable[[Snapshot, Request], None]) -> None:
        if opened := self._session.opened:
            work = partial(export, Snapshot.of(opened, self._analyser))
            self._lane.run(work, lambda _: self._session.informed.emit(f"Saved {path}"), "Saving")

    @property
    def _folder(self) -> str:
        return str(self._beside("").parent)

    def _beside(self, ending: str) -> Path:
        path = self._session.path or Path("slide")
        return path.with_name(path.stem + ending)

    def _import(self) -> None:
        patterns = " ".join(f"*{each}" for each in ANNOTATION_EXTENSIONS)
        names, _ = QFileDialog.getOpenFileNames(
            self, "Import regions", self._folder, f"Annotations ({patterns});;All (*)"
        )
        if names:
            self._session.import_regions([Path(name) for name in names])

    def _on_typed(self) -> None:
        if self._session.review:
            self._session.review.conclude(self.conclusion.toPlainText())

    def _show(self) -> None:
        current = self._session.review
        self.setEnabled(current is not None)
        for each in (self.files, self.report_button):
            each.setEnabled(not self._lane.busy)
        if (text := current.conclusion if current else "") != self.conclusion.toPlainText():
            self.conclusion.blockSignals(True)
            self.conclusion.setPlainText(text)
            self.conclusion.blockSignals(False)
