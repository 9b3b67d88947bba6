"""What every reader shares: limits, ids, class colours and the account of what was left out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from uuid import UUID

import numpy as np
import shapely
from numpy.typing import NDArray

from napari_glioma.core.errors import GliomaError
from napari_glioma.rois import geometry
from napari_glioma.rois.annotations import STANDARD_CLASSES, Annotations, RoiClass, new_class
from napari_glioma.rois.roi import MAX_COORDINATE, Roi, stable_id

MAX_MEGABYTES = 128
MAX_REGIONS = 100_000
MAX_VERTICES = 2_000_000
MAX_NESTING = 64
MAX_CROSSINGS = 20_000
MAX_CLASSES = 1_000


def too_many(what: str, limit: int) -> GliomaError:
    return GliomaError(f"it holds more than {limit:,} {what}")


class Importer:
    """Collects one file's regions."""

    def __init__(self) -> None:
        self._rois: dict[str, Roi] = {}
        self._colours: dict[str, str | None] = {}
        self._warnings: Counter[str] = Counter()
        self._twins: Counter[str] = Counter()
        self._objects = self._vertices = self._crossings = 0

    def count(self, objects: int) -> None:
        """Announce objects before reading them, so that a file with too many is refused at once."""
        self._objects += objects
        if self._objects > MAX_REGIONS:
            raise too_many("regions", MAX_REGIONS)

    def warn(self, what: str) -> None:
        self._warnings[what] += 1

    def vertices(self, positions: Sequence[Any]) -> NDArray[np.float64]:
        """(n, 2), from what should be a list of positions."""
        self._vertices += len(positions)
        if self._vertices > MAX_VERTICES:
            raise too_many("vertices", MAX_VERTICES)
        if not all(isinstance(position, list | tuple) and len(position) >= 2 for position in positions):
            raise GliomaError("a vertex is not a pair of numbers")
        vertices = np.array([[_number(position[0]), _number(position[1])] for position in positions]).reshape(-1, 2)
        if any(len(position) > 2 and position[2] for position in positions):
            self.warn("Heights (z) are ignored")
        return vertices

    def area(self, rings: Sequence[NDArray[np.float64]]) -> shapely.Geometry:
        """The first ring less the others, made valid. It is empty if they enclose nothing."""
        if min(map(len, rings)) > 3 and (plain := shapely.Polygon(rings[0], rings[1:])).is_valid:
            return plain
        outlines = [list(map(tuple, ring.tolist())) for ring in rings if len(ring)]
        self._count_crossings([loop for outline in outlines for loop in geometry.loops(outline)])
        shell, *holes = [geometry.fill(outline) for outline in outlines] or [shapely.Polygon()]
        return shell - shapely.union_all(holes) if holes else shell

    def add(self, roi: Roi, given_id: object = None, colour: str | None = None) -> None:
        """Keep a region. Without an id of its own it gets one from its content, so a second import finds it again."""
        try:
            key = str(UUID(str(given_id)))
        except ValueError:
            key = None
        if key is None or key in self._rois:
            content = stable_id(roi.kind, roi.vertices, roi.name, roi.class_name, roi.note, roi.status)
            self._twins[content] += 1
            key = stable_id(content, self._twins[content])
        self._rois[key] = replace(roi, id=key)
        if roi.class_name and not self._colours.get(roi.class_name):
            usable = roi.status == "confirmed" and colour and re.fullmatch("#[0-9a-f]{6}", colour)
            self._colours[roi.class_name] = colour if usable else None
        if len(self._colours) > MAX_CLASSES:
            raise too_many("classes", MAX_CLASSES)

    def finish(self) -> Annotations:
        standard = {each.name: each for each in STANDARD_CLASSES}
        classes: list[RoiClass] = []
        for name, colour in self._colours.items():
            classes.append(RoiClass(name, colour) if colour else standard.get(name) or new_class(name, classes))
        warnings = tuple(f"{what} ({count:,} in this file)." for what, count in self._warnings.items())
        return Annotations(tuple(self._rois.values()), tuple(classes), warnings)

    def _count_crossings(self, loops: list[list[geometry.Vertex]]) -> None:
        """Repair takes time for each crossing, and a scribble of n edges can have n² of them."""
        if not loops:
            return
        edges = shapely.linestrings(np.vstack([np.stack([loop, np.roll(loop, 1, 0)], 1) for loop in loops]))
        tree = shapely.STRtree(edges)
        for batch in np.array_split(edges, len(edges) // 16 + 1):
            self._crossings += tree.query(batch, "crosses").shape[1]
            if self._crossings > 2 * MAX_CROSSINGS:  # Each is found from both of its edges.
                raise too_many("places where an outline crosses itself", MAX_CROSSINGS)


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Say where in the file a failure lies."""
    try:
        yield
    except GliomaError as error:
        raise GliomaError(f"at {place}, {error}") from error
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, shapely.errors.ShapelyError) as error:
        raise GliomaError(f"{place} is malformed") from error


def _number(value: object) -> float:
    """Programs that follow the computer's language settings write decimal commas."""
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) else value)  # type: ignore[arg-type]
    except (ValueError, TypeError, OverflowError):
        number = np.nan
    if isinstance(value, bool) or not abs(number) <= MAX_COORDINATE:
        raise GliomaError(f"{str(value)[:30]!r} is not a position in pixels")
    return number
