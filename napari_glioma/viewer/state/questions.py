"""What the user asks of the open slide's features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import shapely
from numpy.typing import NDArray
from psygnal import Signal

from napari_glioma.result import ClassMap, Marks, Prediction
from napari_glioma.result.use import NOWHERE
from napari_glioma.viewer.state.analyser import Analyser
from napari_glioma.viewer.state.session import Session

if TYPE_CHECKING:
    from napari_glioma.analysis import Examination


@dataclass(frozen=True)
class Answers:
    alone: Prediction
    without: Prediction


class Questions:
    answers_changed = Signal()
    similarity_found = Signal()
    classes_mapped = Signal()

    def __init__(self, session: Session, analyser: Analyser) -> None:
        self.answers: Answers | None = None
        """About the selected region. They follow it as it is edited."""
        self.similarity: NDArray[np.float32] | None = None
        self.class_map: ClassMap | None = None
        self._session, self._analyser = session, analyser
        self._asked: tuple[object, ...] = ()
        self._answering, self._mapping = (session.work.lane(session.warned.emit) for _ in range(2))
        analyser.maps_changed.connect(self._on_maps)
        for signal in (session.selection_changed, session.review_changed, analyser.call_changed):
            signal.connect(self._ask)

    def find_similar(self) -> None:
        if not (roi := self._session.selected):
            self._session.informed.emit("Select a region first, to see where else the slide looks like it.")
        elif examination := self._examination(self.find_similar):
            self._mapping.run(lambda _: examination.similarity(roi.geometry), self._set_similarity)

    def map_classes(self) -> None:
        examples: dict[str, list[shapely.Geometry]] = {}
        for roi in self._session.annotations.rois:
            if roi.status == "confirmed" and roi.class_name:
                examples.setdefault(roi.class_name, []).append(roi.geometry)
        if examination := self._examination(self.map_classes):
            self._mapping.run(
                lambda _: examination.map_classes({name: shapely.union_all(parts) for name, parts in examples.items()}),
                self._set_class_map,
            )

    def _examination(self, retry: Callable[[], None]) -> "Examination | None":
        if not self._analyser.finished:
            self._session.informed.emit("Analyse the slide first.")
            return None
        if self._analyser.obstacle:
            self._session.warned.emit(self._analyser.obstacle)
        return self._analyser.examination(retry)

    def _ask(self) -> None:
        roi, artefacts = self._session.draft or self._session.selected, self._analyser.artefacts
        askable = roi and roi.kind != "line" and not roi.is_artefact and not self._analyser.analysing
        examination = self._analyser.examination(self._ask) if askable else None
        asked = (roi.vertices, artefacts, examination) if roi and examination else ()
        if asked == self._asked:
            return
        self._asked = asked
        if not (examination and self._session.draft):  # Under the hand, the last answer stays until the next is in.
            self._answering.cancel()
            self._set_answers(None)
        if roi and examination:
            self._answering.run(
                lambda _: Answers(
                    examination.region(roi.geometry, Marks(left_out=artefacts or NOWHERE)),
                    examination.without(shapely.union_all([roi.geometry, artefacts])),
                ),
                self._set_answers,
            )

    def _on_maps(self) -> None:
        self._mapping.cancel()
        self.similarity = self.class_map = None

    def _set_answers(self, answers: Answers | None) -> None:
        self.answers = answers
        self.answers_changed.emit()

    def _set_similarity(self, similarity: NDArray[np.float32]) -> None:
        self.similarity = similarity
        self.similarity_found.emit()

    def _set_class_map(self, class_map: ClassMap) -> None:
        self.class_map = class_map
        self.classes_mapped.emit()
