"""What the pathologist makes of one slide, with undo and autosave."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import shapely
from psygnal import Signal

from napari_glioma.core.errors import GliomaError
from napari_glioma.result import Marks
from napari_glioma.review.findings import Findings, is_untouched, merge
from napari_glioma.review.marks import marks_from
from napari_glioma.review.store import Store
from napari_glioma.rois import STANDARD_CLASSES, Annotations, Roi, RoiClass, new_class, stable_id

UNDO_STEPS = 500


@dataclass(frozen=True)
class _Step:
    before: Findings
    after: Findings
    typing: tuple[str, ...] | None
    """The region and the text field, where this step typed in one."""


class Review:
    """The regions, classes and conclusion of the slide with this fingerprint. Every change is saved at once."""

    changed = Signal()
    """After any change, also one that came from another window."""
    problem_found = Signal(str)
    """A saved file has become unreadable. Those that already were are in `problems` from the start."""

    def __init__(self, fingerprint: str) -> None:
        self.save_error: str | None = None
        """Why the latest change is not on disk, if it is not."""
        self._store = Store(fingerprint)
        self._done: deque[_Step] = deque(maxlen=UNDO_STEPS)
        self._undone: list[_Step] = []
        self._hold(self._store.load())

    @property
    def rois(self) -> tuple[Roi, ...]:
        return self._annotations.rois

    @property
    def classes(self) -> tuple[RoiClass, ...]:
        """The standard classes, then the user's own."""
        return self._annotations.classes

    @property
    def conclusion(self) -> str:
        return self._findings.conclusion

    @property
    def known_glioma(self) -> bool:
        return self._findings.known_glioma

    @property
    def marks(self) -> Marks:
        return marks_from(self._annotations)

    @property
    def problems(self) -> tuple[str, ...]:
        """A message for each saved file that is damaged or too new."""
        return tuple(self._store.problems.values())

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def get(self, roi_id: str) -> Roi | None:
        return self._findings.rois.get(roi_id)

    def annotations(self) -> Annotations:
        """A snapshot, which another thread may keep."""
        return self._annotations

    def colour(self, roi: Roi) -> str:
        return self._annotations.colour(roi)

    def artefacts(self) -> shapely.Geometry | None:
        return self._annotations.artefacts()

    def change(self, put: Iterable[Roi] = (), remove: Iterable[str] = ()) -> None:
        """Add or replace some regions and remove others, as one step."""
        self._do(self._with(map(self._edited, put), remove))

    def add(self, *rois: Roi) -> None:
        self.change(put=rois)

    def remove(self, *roi_ids: str) -> None:
        self.change(remove=roi_ids)

    def update(self, roi_id: str, **fields: Any) -> None:
        """Set some fields of a region. A name or a note that is typed key by key is one step."""
        typing = (roi_id, *fields) if fields.keys() <= {"name", "note"} else None
        self._do(self._with([self._edited(replace(self._findings.rois[roi_id], **fields))]), typing)

    def import_annotations(self, annotations: Annotations) -> None:
        """Add a file's regions as one step. One that differs from the region of the same id comes in beside it."""
        copies = []
        for roi in annotations.rois:
            own = self.get(roi.id)
            if own is None or is_untouched(own):
                copies.append(roi)
            elif not roi.matches(own) and not is_untouched(roi):
                copies.append(replace(roi, id=stable_id(roi)))
        kept = self._worked_on()
        self._do(self._with(roi for roi in copies if roi.id not in kept), classes=annotations.classes)

    def offer(self, suggestions: Iterable[Roi]) -> None:
        """Put the model's suggestions in place of the earlier ones that the user has not worked on."""
        kept = self._worked_on()
        fresh = {roi.id: replace(roi, by_model=True) for roi in suggestions if roi.id not in kept}
        self._commit(self._with(fresh.values(), remove=self._findings.rois.keys() - kept - fresh.keys()))

    def add_class(self, name: str) -> RoiClass:
        """A class of the user's own, or the one that already has this name."""
        if not (name := " ".join(name.split())):
            raise GliomaError("A class needs a name. Type one.")
        for known in self.classes:
            if known.name.casefold() == name.casefold():
                return known
        added = new_class(name, self.classes)
        self._commit(replace(self._findings, classes=(*self._findings.classes, added)))
        return added

    def conclude(self, text: str) -> None:
        self._commit(replace(self._findings, conclusion=text))

    def set_known_glioma(self, known: bool) -> None:
        """Record or withdraw the pathologist's word that this is a diffuse glioma, as one step."""
        self._do(replace(self._findings, known_glioma=known))

    # Going back is a merge, so that it leaves alone what another window or the model has done since.
    def undo(self) -> None:
        if self._done:
            self._undone.append(step := self._done.pop())
            self._commit(merge(step.after, step.before, self._findings))

    def redo(self) -> None:
        if self._undone:
            self._done.append(step := self._undone.pop())
            self._commit(merge(step.before, step.after, self._findings))

    def save(self) -> bool:
        """Try again after a failure, and take in what other windows have saved. Says whether all is on disk."""
        self._save(self._findings)
        return self.save_error is None

    def _edited(self, roi: Roi) -> Roi:
        """A suggestion that the user has moved or renamed is no longer the model's to explain, or to take back."""
        old = self.get(roi.id)
        altered = old and (old.vertices, old.name) != (roi.vertices, roi.name)
        return replace(roi, reason="", by_model=False) if altered and is_untouched(roi) else roi

    def _worked_on(self) -> set[str]:
        return {roi.id for roi in self.rois if not is_untouched(roi)}

    def _with(self, put: Iterable[Roi], remove: Iterable[str] = ()) -> Findings:
        gone = set(remove)
        rois = {key: roi for key, roi in self._findings.rois.items() if key not in gone} | {roi.id: roi for roi in put}
        return replace(self._findings, rois=rois)

    def _do(self, after: Findings, typing: tuple[str, ...] | None = None, classes: Iterable[RoiClass] = ()) -> None:
        """Make an undo step, in which every class that a region names comes to exist."""
        if after == self._findings:
            return
        given, known = {each.name: each for each in classes}, {each.name: each for each in self.classes}
        for name in dict.fromkeys(roi.class_name for roi in after.rois.values()):
            if name and name not in known:
                known[name] = given.get(name) or new_class(name, known.values())
        after = replace(after, classes=tuple(known.values())[len(STANDARD_CLASSES) :])
        continues = typing and self._done and self._done[-1].typing == typing and self._done[-1].after == self._findings
        self._done.append(_Step(self._done.pop().before if continues else self._findings, after, typing))
        self._undone.clear()
        self._save(after)

    def _commit(self, findings: Findings) -> None:
        if findings != self._findings:
            self._save(findings)

    def _save(self, findings: Findings) -> None:
        before, problems = self._findings, self.problems
        try:
            findings = self._store.save(findings)
            self.save_error = None
        except GliomaError as error:
            self.save_error = f"The review is not saved. {error}"
        self._hold(findings)
        for problem in self.problems:
            if problem not in problems:
                self.problem_found.emit(problem)
        if findings != before:
            self.changed.emit()

    def _hold(self, findings: Findings) -> None:
        self._findings = findings
        rois, classes = tuple(findings.rois.values()), (*STANDARD_CLASSES, *findings.classes)
        self._annotations = Annotations(rois, classes, known_glioma=findings.known_glioma)
