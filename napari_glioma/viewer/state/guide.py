"""The guided review: the model's suggestions, in order, and what the user decides about each."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from napari_glioma.review import Suggestion, suggest
from napari_glioma.viewer.state.analyser import Analyser
from napari_glioma.viewer.state.session import Session
from napari_glioma.viewer.state.work import Request

if TYPE_CHECKING:
    from napari_glioma.rois import Roi

PICTURE_PIXELS = 128


class Guide:
    changed = Signal()
    visited = Signal(Suggestion)

    def __init__(self, session: Session, analyser: Analyser) -> None:
        self.suggestions: list[Suggestion] = []
        self.pictures: dict[str, NDArray[np.uint8]] = {}
        self._session, self._analyser = session, analyser
        self._suggesting, self._picturing = (session.work.lane(session.warned.emit) for _ in range(2))
        session.slide_changed.connect(self._on_slide, priority=1)
        analyser.call_changed.connect(self._suggest)

    @property
    def undecided(self) -> "list[Roi]":
        review = self._session.review
        rois = [review.get(each.roi.id) for each in self.suggestions] if review else []
        return [roi for roi in rois if roi and roi.status == "suggested"]

    @property
    def position(self) -> int | None:
        """The place of the selected region among the suggestions."""
        selected = self._session.selected
        return next((i for i, each in enumerate(self.suggestions) if selected and each.roi.id == selected.id), None)

    def visit(self, index: int) -> None:
        suggestion = self.suggestions[index]
        self._session.select(suggestion.roi.id)
        self.visited.emit(suggestion)

    def step(self, by: int) -> None:
        if self.position is not None:
            self.visit((self.position + by) % len(self.suggestions))
        elif not self._visit_undecided(0) and self.suggestions:
            self.visit(0)

    def accept(self) -> None:
        self._decide(status="confirmed")

    def reject(self) -> None:
        if (roi := self._session.selected) and roi.reason:
            self._decide(status="rejected")

    def relabel(self, class_name: str) -> None:
        """Give the selected region a class, be it suggested or drawn."""
        self._decide(status="confirmed", class_name=class_name)

    def _decide(self, **fields: str) -> None:
        review, roi, position = self._session.review, self._session.selected, self.position
        if review and roi:
            review.update(roi.id, **fields)
            if roi.status == "suggested" and position is not None:
                self._visit_undecided(position)

    def _visit_undecided(self, start: int) -> bool:
        undecided = {roi.id for roi in self.undecided}
        for index in [*range(start, len(self.suggestions)), *range(start)]:
            if self.suggestions[index].roi.id in undecided:
                self.visit(index)
                return True
        return False

    def _on_slide(self) -> None:
        self._picturing.cancel()
        self.suggestions, self.pictures = [], {}
        self.changed.emit()

    def _suggest(self) -> None:
        analysis, call, artefacts = self._analyser.analysis, self._analyser.call, self._analyser.artefacts
        if analysis and call:
            self._suggesting.run(lambda _: suggest(analysis, call, artefacts), self._offer)
        else:
            self._suggesting.cancel()

    def _offer(self, suggestions: list[Suggestion]) -> None:
        assert self._session.opened
        slide, review = self._session.opened.slide, self._session.opened.review
        self.suggestions = suggestions
        review.offer(each.roi for each in suggestions)
        self.changed.emit()
        missing = [each.roi for each in suggestions if each.roi.id not in self.pictures]

        def read(request: Request) -> dict[str, NDArray[np.uint8]]:
            size = (PICTURE_PIXELS, PICTURE_PIXELS)
            return {
                roi.id: slide.for_display(slide.read(roi.geometry.bounds, size)) for roi in missing if not request.stale
            }

        self._picturing.run(read, self._add_pictures)

    def _add_pictures(self, pictures: dict[str, NDArray[np.uint8]]) -> None:
        self.pictures |= pictures
        self.changed.emit()
