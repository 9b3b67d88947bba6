"""The last section: the pathologist's conclusion, and files for other people and programs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QInputDialog, QPlainTextEdit, QWidget

from napari_glioma import review
from napari_glioma.core.progress import Progress
from napari_glioma.result import Analysis, Prediction
from napari_glioma.rois import ANNOTATION_EXTENSIONS, Annotations
from napari_glioma.slide import Slide
from napari_glioma.viewer import widgets
from napari_glioma.viewer.canvas.camera import POWERS
from napari_glioma.viewer.state.workspace import Workspace

REGION_FORMATS = {
    "geojson": ("QuPath GeoJSON", ".geojson"),
    "asap": ("ASAP XML", ".xml"),
    "imagescope": ("ImageScope XML", ".xml"),
    "csv": ("a CSV table", ".csv"),
}


@dataclass(frozen=True)
class Snapshot:
    """All that an export needs, which stays as it is while the user carries on."""

    slide: Slide
    annotations: Annotations
    conclusion: str
    analysis: Analysis | None
    call: Prediction | None


class ExportPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session, self._analyser = session, _ = workspace.session, workspace.analyser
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
                "Maps for QuPath…": partial(self._maps, review.export_maps, "QuPath GeoJSON", "-maps.geojson"),
                "Overview picture…": partial(self._maps, review.export_overview, "PNG picture", "-overview.png"),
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
        self._save(
            *REGION_FORMATS[format],
            lambda path, it, overwrite: review.export_regions(
                path, it.slide, it.annotations, it.analysis, it.call, format=format, overwrite=overwrite
            ),
        )

    def report(self) -> None:
        analyser = self._analyser
        if analyser.analysis and not analyser.call and not analyser.obstacle:
            self._session.informed.emit("The call is not ready. Save the report once it shows.")
            return
        self._save(
            "HTML report",
            "-report.html",
            lambda path, it, overwrite: review.export_report(
                path, it.slide, it.analysis, it.annotations, it.conclusion, it.call, overwrite=overwrite
            ),
        )

    def pictures(self) -> None:
        powers = [f"{power}x" for power in POWERS]
        power, given = QInputDialog.getItem(self, "Pictures", "Magnification:", powers, 2, False)
        folder = given and QFileDialog.getExistingDirectory(
            self, "Folder for the pictures", str(self._beside("").parent)
        )
        if folder:
            self._run(
                Path(folder),
                lambda it, progress: review.export_pictures(
                    Path(folder), it.slide, it.annotations, POWERS[powers.index(power)], progress=progress
                ),
            )

    def _maps(self, export: Callable[..., object], kind: str, ending: str) -> None:
        if self._analyser.call:
            self._save(
                kind,
                ending,
                lambda path, it, overwrite: export(path, it.slide, it.analysis, it.call, overwrite=overwrite),
            )
        else:
            self._session.informed.emit("The maps can be saved once the slide has a result.")

    def _save(self, kind: str, ending: str, export: Callable[[Path, Snapshot, bool], object]) -> None:
        if not self._session.opened or self._lane.busy:
            return
        offered = self._beside(ending)
        name, _ = QFileDialog.getSaveFileName(self, f"Save {kind}", str(offered), f"{kind} (*{offered.suffix})")
        if name:
            # The dialog has asked about replacing the name that it gave, and about no other.
            asked = Path(name).suffix.lower() == offered.suffix
            path = Path(name if asked else name + offered.suffix)
            self._run(path, lambda it, _: export(path, it, asked))

    def _run(self, path: Path, export: Callable[[Snapshot, Progress], object]) -> None:
        opened, analyser = self._session.opened, self._analyser
        if not opened:
            return
        it = Snapshot(
            opened.slide, opened.review.annotations(), opened.review.conclusion, analyser.analysis, analyser.call
        )
        self._lane.run(
            lambda request: export(it, request.progress),
            lambda _: self._session.informed.emit(f"Saved {path}"),
            "Saving",
        )

    def _beside(self, ending: str) -> Path:
        path = self._session.path or Path("slide")
        return path.with_name(path.stem + ending)

    def _import(self) -> None:
        patterns = " ".join(f"*{each}" for each in ANNOTATION_EXTENSIONS)
        names, _ = QFileDialog.getOpenFileNames(
            self, "Import regions", str(self._beside("").parent), f"Annotations ({patterns});;All (*)"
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
