"""The slides that are listed, the one that is open, its review and the selected region."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from napari_glioma.core.errors import Cancelled, GliomaError
from napari_glioma.result import Analysis, recall
from napari_glioma.review import Review
from napari_glioma.rois import Annotations, Roi, read_annotations
from napari_glioma.slide import Slide, find_slides, open_slide, remember_mpp
from napari_glioma.viewer.state.levels import Level, levels
from napari_glioma.viewer.state.work import Request, Work

THUMBNAIL_PIXELS = 256
MOST_SHOWN = 3000
"""napari takes about a millisecond to draw each region, with the window frozen."""


@dataclass(frozen=True, eq=False)
class Opened:
    path: Path
    slide: Slide
    levels: list[Level | NDArray[np.uint8]]
    thumbnail: NDArray[np.uint8]
    review: Review
    recalled: Analysis | None


class Session:
    paths_changed = Signal()
    leaving = Signal()
    """The open slide is about to go: this is the last moment to put something in its review."""
    slide_changed = Signal()
    review_changed = Signal()
    selection_changed = Signal()
    """The selected region, or the one under the user's hand, is another one."""
    saved_changed = Signal()
    warned = Signal(str)
    informed = Signal(str)

    def __init__(self) -> None:
        self.work = Work()
        self.paths: list[Path] = []
        self.path: Path | None = None
        """The slide that is open, is being opened or would not open."""
        self.opened: Opened | None = None
        self.draft: Roi | None = None
        """A shape as it stands while it is being drawn or dragged."""
        self._selected = ""
        self._left_unsaved: dict[str, Review] = {}
        self._opening, self._listing, self._importing = (self.work.lane(self.warned.emit) for _ in range(3))

    @property
    def slide(self) -> Slide | None:
        return self.opened.slide if self.opened else None

    @property
    def review(self) -> Review | None:
        return self.opened.review if self.opened else None

    @property
    def spacing(self) -> tuple[float, float] | None:
        return self.opened.slide.spacing if self.opened else None

    @property
    def annotations(self) -> Annotations:
        return self.opened.review.annotations() if self.opened else Annotations()

    @property
    def confirmed(self) -> list[Roi]:
        """The confirmed regions to draw and list, which are the newest if there are too many."""
        return [roi for roi in self.annotations.rois if roi.status == "confirmed"][-MOST_SHOWN:]

    @property
    def selected(self) -> Roi | None:
        return self.opened.review.get(self._selected) if self.opened else None

    @property
    def unsaved(self) -> dict[str, Review]:
        """By fingerprint, the reviews that could not be saved. They are held until they are, whatever slide is open."""
        reviews = self._left_unsaved | ({self.opened.slide.fingerprint: self.opened.review} if self.opened else {})
        return {fingerprint: review for fingerprint, review in reviews.items() if review.save_error}

    def add(self, paths: Iterable[Path], then: Callable[[], object] | None = None) -> None:
        """List these slides, and those in these folders, and open the first."""
        given = [path.absolute() for path in paths]
        if any(path.is_dir() for path in given):
            self._listing.run(lambda _: _slides_in(given), partial(self._list, then=then), "Looking for slides")
        elif given:
            self._list(given, then)

    def step(self, by: int) -> None:
        if self.path and 0 <= (index := self.paths.index(self.path) + by) < len(self.paths):
            self.open(self.paths[index])

    def open(self, path: Path, mpp: float | None = None, then: Callable[[], object] | None = None) -> None:
        """Show a listed slide. A µm/px that is given is remembered for it."""
        self._leave(path)

        def show(opened: Opened) -> None:
            self._show(opened)
            if then:
                then()

        self._opening.run(partial(_load, path, mpp, self.unsaved), show, "Opening the slide")

    def remove(self) -> None:
        """Take the open slide off the list. Its review and result are kept."""
        if self.path:
            index = self.paths.index(self.path)
            del self.paths[index]
            if self.paths:
                self.open(self.paths[min(index, len(self.paths) - 1)])
            else:
                self._opening.cancel()
                self._leave(None)

    def select(self, roi_id: str) -> None:
        if roi_id != self._selected:
            self._selected = roi_id
            self.selection_changed.emit()

    def sketch(self, draft: Roi | None) -> None:
        if draft or self.draft:
            self.draft = draft
            self.selection_changed.emit()

    def import_regions(self, paths: list[Path]) -> None:
        if not (opened := self.opened):
            self.warned.emit("Open the slide first, and then its regions.")
            return

        def read(request: Request) -> None:
            for path in paths:
                request.post(self._import, opened.review, path, read_annotations(path, opened.slide.bounds_origin))

        self._importing.run(read, lambda _: None, "Reading the regions")

    def save(self) -> None:
        """Try again what could not be saved, and take in what other windows have."""
        for review in {*self.unsaved.values(), self.review}:
            if review:
                review.save()
        self.saved_changed.emit()

    def close(self) -> None:
        self.leaving.emit()
        if self.opened:
            self.work.afterwards(self.opened.slide.close)
        self.opened = None
        self.work.close()

    def _list(self, paths: list[Path], then: Callable[[], object] | None) -> None:
        self.paths = list(dict.fromkeys([*self.paths, *paths]))
        self.open(paths[0], then=then)

    def _leave(self, path: Path | None) -> None:
        self.leaving.emit()
        self._importing.cancel()
        self._left_unsaved = self.unsaved
        left, self.opened, self.path, self._selected, self.draft = self.opened, None, path, "", None
        self.paths_changed.emit()
        if left:
            for signal, slot in self._review_links(left.review):
                signal.disconnect(slot)
            self.work.afterwards(left.slide.close)
            self.slide_changed.emit()

    def _show(self, opened: Opened) -> None:
        self.opened = opened
        for signal, slot in self._review_links(opened.review):
            signal.connect(slot)
        self.slide_changed.emit()
        self._warn(*opened.review.problems)

    def _review_links(self, review: Review) -> list[tuple[Any, Callable[..., None]]]:
        return [(review.changed, self._on_review), (review.problem_found, self._warn)]

    def _on_review(self) -> None:
        self.saved_changed.emit()
        self.review_changed.emit()

    def _warn(self, *problems: str) -> None:
        for problem in problems:
            self.warned.emit(problem)
        if len(self.confirmed) == MOST_SHOWN:
            self.warned.emit(f"Only the newest {MOST_SHOWN:,} regions are shown. All count, and the dock exports all.")

    def _import(self, review: Review, path: Path, annotations: Annotations) -> None:
        before = len(review.rois)
        review.import_annotations(annotations)
        self.informed.emit(f"Regions added from {path.name}: {len(review.rois) - before}.")
        self._warn(*annotations.warnings)


def _slides_in(paths: list[Path]) -> list[Path]:
    slides = [slide for path in paths for slide in (find_slides(path) if path.is_dir() else [path])]
    if not slides:
        raise GliomaError(f"There is no slide in {paths[0]}. Choose another folder.")
    return slides


def _load(path: Path, mpp: float | None, unsaved: dict[str, Review], request: Request) -> Opened:
    if mpp is not None:
        with open_slide(path) as slide:
            remember_mpp(slide, mpp)
    with ExitStack() as unless_shown:
        slide = unless_shown.enter_context(open_slide(path))
        opened = Opened(
            path,
            slide,
            levels(slide, request.progress),
            slide.overview(THUMBNAIL_PIXELS, request.progress),
            unsaved.get(slide.fingerprint) or Review(slide.fingerprint),
            recall(slide.fingerprint, slide.spacing),
        )
        if request.stale:
            raise Cancelled
        unless_shown.pop_all()
    return opened
