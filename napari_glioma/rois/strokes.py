"""Outlines that were drawn in several strokes, as ImageScope's pen leaves them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_glioma.rois.geometry import is_upright_box

MEETING_PIXELS = 30
"""Ends this close meet, as in ASAP's reader."""
MEETING_SHARE = 0.05
"""So do ends within this share of the strokes' span, since a long stroke is drawn at low power."""

Stroke = NDArray[np.float64]


def join(strokes: Sequence[Stroke], names: Sequence[str]) -> list[tuple[list[int], Stroke]]:
    """Each outline of several strokes: which they are, and its vertices. Strokes of different names never join.

    Scripts also leave polygons unclosed, and those may touch by chance. So a chain must close, or be freehand.
    """
    partners = _meeting_ends(strokes, names)
    loose_ends = [end ^ 1 for end in partners if end ^ 1 not in partners]
    outlines: list[tuple[list[int], Stroke]] = []
    used: set[int] = set()
    for start in (*loose_ends, *sorted(partners)):
        entries, end = [], start
        while end >= 0 and end // 2 not in used:
            used.add(end // 2)
            entries.append(end)
            end = partners.get(end ^ 1, -1)
        members = [entry // 2 for entry in entries]
        if members and (end == start or all(_is_freehand(strokes[member]) for member in members)):
            outlines.append((members, np.vstack([strokes[entry // 2][:: -1 if entry % 2 else 1] for entry in entries])))
    return outlines


def _meeting_ends(strokes: Sequence[Stroke], names: Sequence[str]) -> dict[int, int]:
    """Stroke n starts at end 2n and stops at end 2n + 1. The nearest ends pair first."""
    ends = np.array([stroke[[0, -1]] for stroke in strokes]).reshape(-1, 2)
    spans = np.hypot(*(ends[::2] - ends[1::2]).T)
    is_open = [
        span > MEETING_PIXELS and not is_upright_box(stroke) for span, stroke in zip(spans, strokes, strict=True)
    ]
    if len(free := np.flatnonzero(np.repeat(is_open, 2))) < 4:
        return {}
    from scipy.spatial import KDTree  # It is slow to import, and few files have strokes.

    points = ends[free] + np.random.default_rng(0).random((len(free), 2)) / 1000  # The tree is slow on equal points.
    gaps, nearest = KDTree(points).query(points, 4)
    partners: dict[int, int] = {}
    for gap, one, other in sorted(zip(gaps.flat, free.repeat(4).tolist(), free[nearest].ravel().tolist(), strict=True)):
        first, second = one // 2, other // 2
        meet = first != second and gap <= max(MEETING_PIXELS, MEETING_SHARE * min(spans[first], spans[second]))
        if meet and len({names[first], names[second]} - {""}) < 2 and one not in partners and other not in partners:
            partners |= {one: other, other: one}
    return partners


def _is_freehand(stroke: Stroke) -> bool:
    """Whether the edge that would close it is far longer than its others."""
    return bool(np.hypot(*(stroke[-1] - stroke[0])) > 3 * np.median(np.hypot(*np.diff(stroke, axis=0).T)))
