"""The places that most deserve a pathologist's look."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from napari_glioma.core.scale import objective_for
from napari_glioma.result import Analysis, Prediction
from napari_glioma.rois import Roi, stable_id
from napari_glioma.rois.geometry import box_corners

PER_REASON = 3
LEAST_TISSUE = 0.25
"""The part of a field that must be tissue with a vote."""
APART_UM = 256
"""Regions of like size that lie closer than this share one view, and so are near-duplicates."""


@dataclass(frozen=True)
class Suggestion:
    roi: Roi
    """Its id is the same whenever this place on this slide is suggested, so decisions about it last."""
    magnification: float
    """The objective power at which to look."""


@dataclass(frozen=True, eq=False)
class _Candidates:
    name: str
    reason: str
    side_um: float
    boxes: NDArray[np.float64]
    """(n, 4), best first."""


def suggest(
    analysis: Analysis, prediction: Prediction | None = None, excluded: shapely.Geometry | None = None
) -> list[Suggestion]:
    """The best region for each reason, then the second best for each, and so on.

    The reasons are the evidence for each class of the first task's differential, and the attention at each scale.
    Fields that do not vote are passed over, unless the call is withheld: then there is only attention to go by.
    """
    maps, prediction = analysis.maps, prediction or analysis.prediction
    if not len(maps.finest):
        return []
    usable = np.ones(len(maps.finest), bool) if excluded is None else ~maps.finest.within(excluded)
    if prediction.status == "called":
        usable &= ~maps.unfamiliar
    reasons = [*_evidence(analysis, prediction, usable), *_attention(analysis, usable)]
    gap = APART_UM / np.array(analysis.provenance.spacing)

    chosen: list[tuple[_Candidates, NDArray[np.float64]]] = []
    for candidates in reasons * PER_REASON:
        boxes = candidates.boxes
        for other, box in chosen:
            if 0.5 <= other.side_um / candidates.side_um <= 2:
                boxes = boxes[((boxes[:, :2] >= box[2:] + gap) | (boxes[:, 2:] <= box[:2] - gap)).any(1)]
        if len(boxes):
            chosen.append((candidates, boxes[0]))

    suggestions = []
    numbers: Counter[str] = Counter()
    for candidates, box in chosen:
        numbers[candidates.name] += 1
        corners = box_corners(*box.clip(0, np.tile(analysis.provenance.slide_size, 2)).tolist())
        roi = Roi(
            "rectangle",
            corners,
            id=stable_id(analysis.provenance.slide_fingerprint, candidates.side_um, corners),
            name=f"{candidates.name} {numbers[candidates.name]}",
            status="suggested",
            reason=candidates.reason,
        )
        suggestions.append(Suggestion(roi, objective_for(candidates.side_um)))
    return suggestions


def _evidence(analysis: Analysis, prediction: Prediction, usable: NDArray[np.bool_]) -> Iterator[_Candidates]:
    """Blocks of two by two fields, since a lone field's probability is noisy."""
    fields, task = analysis.maps.finest, analysis.tasks[0]
    rows, columns = fields.cells[usable].T
    boxes = fields.boxes[usable] + (0, 0, *fields.size)
    for name in prediction.tasks[task.name].differential:
        probability = analysis.maps.instances[task.name][:, task.classes.index(name)]
        grid = np.pad(fields.raster(probability * usable, fill=0), (0, 1))
        scores = np.sum([grid[rows + down, columns + across] for down in (0, 1) for across in (0, 1)], axis=0)
        reason = f"Strongest evidence for {task.full_name(name)}"
        yield _Candidates(f"{name} evidence", reason, 2 * fields.scale.field_um, _best_first(boxes, scores))


def _attention(analysis: Analysis, usable: NDArray[np.bool_]) -> Iterator[_Candidates]:
    for attention in analysis.maps.attention:
        fields = attention.fields
        holder = fields.holding(analysis.maps.finest)
        held = holder >= 0
        room = (fields.scale.field_um / analysis.maps.finest.scale.field_um) ** 2
        solid = np.bincount(holder[held], (analysis.maps.tissue * usable)[held], len(fields)) >= LEAST_TISSUE * room
        boxes = _best_first(fields.boxes[solid], attention.values()[solid])
        yield _Candidates("Attention", f"Most attended at {fields.scale.label}", fields.scale.field_um, boxes)


def _best_first(boxes: NDArray[np.float64], scores: NDArray) -> NDArray[np.float64]:
    return boxes[np.argsort(-scores, kind="stable")]
