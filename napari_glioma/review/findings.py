"""What a review holds at one moment, and how two versions of it become one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace

from napari_glioma.rois import Roi, RoiClass, stable_id


@dataclass(frozen=True)
class Findings:
    rois: Mapping[str, Roi] = field(default_factory=dict)
    """By id, in the order in which they were made."""
    classes: tuple[RoiClass, ...] = ()
    """The user's own."""
    conclusion: str = ""
    known_glioma: bool = False


def merge(base: Findings, ours: Findings, theirs: Findings) -> Findings:
    """Both sides' changes since `base`. Where they conflict, both versions stay."""
    if theirs == base:
        return ours
    rois = {
        roi.id: roi
        for key in {**ours.rois, **theirs.rois}
        for roi in _merge_roi(base.rois.get(key), ours.rois.get(key), theirs.rois.get(key))
    }
    classes = {each.name: each for each in (*ours.classes, *theirs.classes)}
    conclusion = _merge_text(base.conclusion, ours.conclusion, theirs.conclusion)
    known_glioma = (theirs if ours.known_glioma == base.known_glioma else ours).known_glioma
    return Findings(rois, tuple(classes.values()), conclusion, known_glioma)


def _merge_roi(base: Roi | None, ours: Roi | None, theirs: Roi | None) -> list[Roi]:
    if ours is None or theirs is None:
        kept = ours or theirs
        return [kept] if kept and kept != base else []  # An edit outlives a deletion.
    if ours == theirs:
        return [ours]
    base = base or _as_offered(ours, theirs)
    if base is not None:
        our_edits, their_edits = _edits(base, ours), _edits(base, theirs)
        if our_edits | their_edits == their_edits | our_edits:
            return [replace(ours, **their_edits)]
    return [ours, replace(theirs, id=stable_id(theirs), name=f"{theirs.name} (other version)".strip())]


def _as_offered(*versions: Roi) -> Roi | None:
    """Each window makes the same suggestions, so one that nobody has touched is the ancestor of one that differs."""
    return next((roi for roi in versions if is_untouched(roi)), None)


def is_untouched(roi: Roi) -> bool:
    """Whether it is a suggestion that holds no work of the user's."""
    return roi.status == "suggested" and roi.by_model and not roi.class_name and not roi.note


def _edits(before: Roi, after: Roi) -> dict:
    edits = {f.name: getattr(after, f.name) for f in fields(Roi) if getattr(after, f.name) != getattr(before, f.name)}
    if edits.keys() & {"kind", "vertices"}:  # Neither means anything without the other.
        edits |= {"kind": after.kind, "vertices": after.vertices}
    return edits


def _merge_text(base: str, ours: str, theirs: str) -> str:
    if ours == base:
        return theirs
    return ours if theirs in (base, ours) else f"{theirs}\n\n{ours}".strip()
