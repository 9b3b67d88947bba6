"""The result of each listed slide, and the combined one of those that the user says are one patient's."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import shapely
from psygnal import Signal

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.progress import Progress
from napari_glioma.core.task import Task
from napari_glioma.result import Analysis, Prediction, Provenance, combine, recall, remember
from napari_glioma.review import Review
from napari_glioma.rois import Annotations
from napari_glioma.slide import open_slide
from napari_glioma.viewer.state.analyser import Analyser
from napari_glioma.viewer.state.engine import Engine
from napari_glioma.viewer.state.session import Session
from napari_glioma.viewer.state.work import Request


@dataclass(frozen=True)
class Standing:
    """A slide's call without its artefacts. It holds no maps, so a long list of slides stays small."""

    call: Prediction
    tasks: tuple[Task, ...]
    provenance: Provenance


class Case:
    changed = Signal()

    def __init__(self, session: Session, analyser: Analyser) -> None:
        self.standings: dict[Path, Standing | str] = {}
        """For each slide that has been looked into, its standing or why it has none."""
        self.one_patient: set[Path] = set()
        """Listing slides together says nothing about whose they are, so this starts empty."""
        self._session, self._analyser = session, analyser
        self._lane = session.work.lane(session.warned.emit)
        self._analysing = False
        analyser.call_changed.connect(self._on_call)

    def include(self, path: Path, included: bool) -> None:
        (self.one_patient.add if included else self.one_patient.discard)(path)
        self.changed.emit()

    def combined(self) -> tuple[Standing, int] | str:
        """The patient's result and the number of slides that it is the mean of, or why there is none."""
        chosen = [self.standings.get(path) for path in self._session.paths if path in self.one_patient]
        if len(chosen) < 2:
            return "Tick the slides that come from one patient, to combine their results."
        standings = [each for each in chosen if isinstance(each, Standing)]
        if len(standings) < len(chosen):
            return "Every ticked slide needs a result first."
        if len({each.provenance.model_fingerprint for each in standings}) > 1:
            return "These slides were analysed by different models. Analyse them with one, to combine them."
        calls = list({each.provenance.slide_fingerprint: each.call for each in standings}.values())
        first = standings[0]
        called = sum(call.status == "called" for call in calls)
        return Standing(combine(first.tasks, calls), first.tasks, first.provenance), called

    def refresh(self) -> None:
        """Look up the results that the other slides already have."""
        if not (self._analysing and self._lane.busy):
            self._look(analyse=False)

    def analyse_rest(self) -> None:
        if not self._analyser.analysis and self._session.spacing:
            self._analyser.analyse()
        self._look(analyse=True)

    def _look(self, analyse: bool) -> None:
        self._analysing = analyse
        paths = [path for path in self._session.paths if path != self._session.path]
        unsaved = {fingerprint: review.annotations() for fingerprint, review in self._session.unsaved.items()}
        engine = self._analyser.engine

        def work(request: Request) -> None:
            for path in paths:
                progress = partial(_about, path, request.progress)
                progress("reading", 0, 0)
                try:
                    found: Standing | str = _standing(path, engine, analyse, unsaved, progress)
                except GliomaError as error:
                    found = str(error)
                request.post(self._on_found, path, found)

        self._lane.run(work, lambda _: None)

    def _on_found(self, path: Path, found: Standing | str) -> None:
        if path != self._session.path or not self._session.opened:
            self.standings[path] = found
            self.changed.emit()
        elif isinstance(found, Standing) and not self._analyser.analysis:
            self._analyser.analyse()  # The user came to this slide meanwhile. Its features are cached by now.

    def _on_call(self) -> None:
        if opened := self._session.opened:
            self.standings[opened.path] = _stand(self._analyser.analysis, self._analyser.call)
            self.changed.emit()


def _about(path: Path, progress: Progress, stage: str, done: int, total: int) -> None:
    progress(f"{path.name}: {stage}", done, total)


def _stand(analysis: Analysis | None, call: Prediction | None) -> Standing | str:
    if analysis and call:
        return Standing(call, analysis.tasks, analysis.provenance)
    return "No result yet" if analysis else "Not analysed"


def _standing(
    path: Path, engine: Engine, analyse: bool, unsaved: Mapping[str, Annotations], progress: Progress
) -> Standing | str:
    with open_slide(path) as slide:
        analysis, examination = recall(slide.fingerprint, slide.spacing), None
        if analysis is None:
            if not analyse:
                return _stand(None, None)
            examination = engine.examine(slide, progress)
            remember(analysis := examination.analysis)

        def artefacts() -> shapely.Geometry | None:
            return (unsaved.get(slide.fingerprint) or Review(slide.fingerprint)).artefacts()

        if artefacts() is None:
            return _stand(analysis, analysis.prediction)
        examination = examination or engine.examine(slide, progress, analysis)
        marked = artefacts()  # The user may have marked more while that ran.
        return _stand(analysis, analysis.prediction if marked is None else examination.without(marked))
