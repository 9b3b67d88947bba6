"""The open slide's analysis, and the call that stands once its artefacts are left out."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import shapely
from psygnal import Signal

from napari_glioma.core.errors import GliomaError
from napari_glioma.result import Analysis, Maps, Prediction, remember
from napari_glioma.viewer.state.engine import Engine
from napari_glioma.viewer.state.session import Session
from napari_glioma.viewer.state.work import Request

if TYPE_CHECKING:
    from napari_glioma.analysis import Examination


class Analyser:
    maps_changed = Signal()
    call_changed = Signal()
    """The call has changed, or the reason why there is none."""

    def __init__(self, session: Session, engine: Engine) -> None:
        self.engine = engine
        self.focus = (0.0, 0.0)
        """Where the user is looking, which is where the maps fill in first."""
        self.analysis: Analysis | None = None
        self.examined: Examination | None = None
        self.artefacts: shapely.Geometry | None = None
        self.analysing = False
        self.obstacle: str | None = None
        """Why an analysis from an earlier sitting cannot be asked anything."""
        self._session = session
        self._call: Prediction | None = None
        self._preview: Maps | None = None
        self._waiting: list[Callable[[], object]] = []
        self._examining = session.work.lane(self._on_failure)
        self._calling = session.work.lane(session.warned.emit)
        self._examining.changed.connect(self._on_lane)
        session.slide_changed.connect(self._on_slide)
        session.review_changed.connect(self._on_review)

    @property
    def maps(self) -> Maps | None:
        return self._preview or (self.analysis.maps if self.analysis else None)

    @property
    def finished(self) -> Analysis | None:
        """The analysis, unless the maps are those of one that is still running."""
        return None if self._preview else self.analysis

    @property
    def call(self) -> Prediction | None:
        """The only prediction to show for the slide. There is none for as long as it would count an artefact."""
        return None if self.analysing else self._call

    def use(self, engine: Engine) -> None:
        """Take another model or device. What is on screen stays until the slide is analysed again."""
        self.engine, self.obstacle = engine, None
        if self._call is None:
            self._update_call()

    def analyse(self) -> None:
        if not self.analysing and self._session.opened:
            self.analysing = True
            self._examine(like=None)
            self.call_changed.emit()

    def examination(self, retry: Callable[[], object]) -> "Examination | None":
        """What answers questions. If it has to be fetched first, `retry` is called once it is there."""
        if self.examined is None and self.analysis and not self.obstacle:
            if retry not in self._waiting:
                self._waiting.append(retry)
            if not self._examining.busy:
                self._examine(like=self.analysis)
        return self.examined

    def _examine(self, like: Analysis | None) -> None:
        assert self._session.opened
        slide, engine = self._session.opened.slide, self.engine

        def work(request: Request) -> "Examination":
            preview = None if like else partial(request.post, self._on_preview)
            examination = engine.examine(slide, request.progress, like, preview=preview, focus=lambda: self.focus)
            try:
                remember(examination.analysis)
            except GliomaError as error:
                request.post(self._session.warned.emit, f"This result will not be there next time. {error}")
            return examination

        self._examining.run(work, self._on_examined, "Starting")

    def _on_preview(self, maps: Maps) -> None:
        self._preview = maps
        self.maps_changed.emit()

    def _on_examined(self, examination: "Examination") -> None:
        self.examined, self.analysis = examination, examination.analysis
        self._preview, self.analysing, self.obstacle = None, False, None
        waiting, self._waiting = self._waiting, []
        self._update_call()
        self.maps_changed.emit()
        for retry in waiting:
            retry()

    def _on_failure(self, message: str) -> None:
        if self.analysing:
            self._session.warned.emit(message)
        else:
            self.obstacle = message
            self.call_changed.emit()

    def _on_lane(self) -> None:
        """Go back to what was there before, if the lane has stopped without an answer."""
        if self._examining.busy:
            return
        self._waiting.clear()
        if self.analysing:
            self._preview, self.analysing = None, False
            self.maps_changed.emit()
            self.call_changed.emit()

    def _on_slide(self) -> None:
        opened = self._session.opened
        self.analysis = opened.recalled if opened else None
        self.examined = self._preview = self.obstacle = None
        self.analysing = False
        self._examining.cancel()
        self.artefacts = self._session.annotations.artefacts()
        self._update_call()
        self.maps_changed.emit()

    def _on_review(self) -> None:
        if (artefacts := self._session.annotations.artefacts()) != self.artefacts:
            self.artefacts = artefacts
            self._update_call()

    def _update_call(self) -> None:
        self._calling.cancel()
        artefacts = self.artefacts
        self._set_call(self.analysis.prediction if self.analysis and artefacts is None else None)
        if artefacts is not None and (examination := self.examination(retry=lambda: None)):
            self._calling.run(lambda _: examination.without(artefacts), self._set_call)

    def _set_call(self, call: Prediction | None) -> None:
        self._call = call
        self.call_changed.emit()
