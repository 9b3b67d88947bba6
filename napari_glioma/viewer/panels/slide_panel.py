"""The first section: which slide, which model, and Analyse."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QInputDialog, QWidget

from napari_glioma.samples import TCGA_SAMPLES, Sample, fetch_sample, synthetic_slide
from napari_glioma.slide import MAX_MPP, MIN_MPP, SLIDE_EXTENSIONS, typed_mpp
from napari_glioma.viewer import widgets
from napari_glioma.viewer.panels.case_window import CaseWindow
from napari_glioma.viewer.panels.details_window import DetailsWindow
from napari_glioma.viewer.panels.model_window import ModelWindow
from napari_glioma.viewer.panels.notices import ProgressRow
from napari_glioma.viewer.state.workspace import Workspace

MPP_QUESTION = (
    "How many µm is one pixel of this slide? Take the figure from the scanner or the camera:\n"
    "a 40x scan is about 0.25, and a 20x scan about 0.5. Your answer is remembered."
)


class SlidePanel(QWidget):
    def __init__(self, workspace: Workspace, show_keys: Callable[[], None]) -> None:
        super().__init__()
        self._session, self._analyser = session, analyser = workspace.session, workspace.analyser
        self._fetching = session.work.lane(session.warned.emit)
        self.details_window = DetailsWindow(self, session, self.ask_mpp)
        self.model_window = ModelWindow(self, workspace)
        self.case_window = CaseWindow(self, workspace)

        samples = {f"Download {each.title} ({each.size_mb} MB)": partial(self.fetch, each) for each in TCGA_SAMPLES}
        self.open = widgets.menu_button(
            "Open",
            {
                "Slides…": self._choose_slides,
                "A folder of slides…": self._choose_folder,
                "The synthetic sample": lambda: session.add([synthetic_slide()]),
                **samples,
                "Take this slide off the list": session.remove,
            },
        )
        self.details = widgets.button("Details", self.details_window.present, "Size, resolution and label")
        self.case = widgets.button("Case", self.case_window.present, "Every slide's result, and the combined one")
        self.model = widgets.button("Model", self.model_window.present, "Choose the model and the device")
        keys = widgets.button("Keys", show_keys, "List the keys (?)")
        self.slides = widgets.Chooser("Slide (Page Up and Page Down)", self._on_chosen)
        self.slides.setPlaceholderText("Open a slide, or drop one here")
        self.analyse_button = widgets.button("Analyse", self.analyse, "Ctrl+Enter")
        self.analyse_button.setObjectName("primary")
        self.progress = ProgressRow(session)
        self.setLayout(
            widgets.column(
                widgets.heading("Slide", None, self.open, self.details, self.case, self.model, keys),
                widgets.row(self.slides, self.analyse_button),
                self.progress,
            )
        )
        for signal in (session.paths_changed, analyser.call_changed):
            signal.connect(self._show)
        self._show()

    def analyse(self) -> None:
        if self._session.spacing:
            self._analyser.analyse()
        else:
            self.ask_mpp(then=self._analyser.analyse)

    def ask_mpp(self, then: Callable[[], object] | None = None) -> None:
        """The box starts empty, because a figure that is offered gets accepted."""
        question = MPP_QUESTION
        while opened := self._session.opened:
            answer, given = QInputDialog.getText(self, "Resolution", question)
            if not given:
                return
            if (mpp := typed_mpp(answer)) is not None:
                self._session.open(opened.path, mpp, then)
                return
            question = f"{MPP_QUESTION}\n\nGive a number from {MIN_MPP:g} to {MAX_MPP:g}."

    def fetch(self, sample: Sample) -> None:
        self._fetching.run(
            lambda request: fetch_sample(sample, request.progress), lambda path: self._session.add([path]), "Connecting"
        )

    def _choose_slides(self) -> None:
        patterns = " ".join(f"*{each} *{each.upper()}" for each in SLIDE_EXTENSIONS)
        names, _ = QFileDialog.getOpenFileNames(self, "Open slides", self._folder, f"Slides ({patterns});;All (*)")
        self._session.add(map(Path, names))

    def _choose_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open a folder of slides", self._folder):
            self._session.add([Path(name)])

    @property
    def _folder(self) -> str:
        return str(self._session.path.parent) if self._session.path else ""

    def _on_chosen(self, path: Path) -> None:
        if path != self._session.path or not self._session.opened:
            self._session.open(path)

    def _show(self) -> None:
        session, count = self._session, len(self._session.paths)
        self.slides.offer(
            (
                (f"{i}/{count}  {path.name}" if count > 1 else path.name, path)
                for i, path in enumerate(session.paths, 1)
            ),
            session.path,
        )
        self.slides.setToolTip(widgets.tip(str(session.path or "")))
        self.details.setEnabled(session.opened is not None)
        self.case.setEnabled(count > 1)
        self.analyse_button.setEnabled(session.opened is not None and not self._analyser.analysing)
