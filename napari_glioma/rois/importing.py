"""What every reader shares: counts, ids, class colours and the account of what was left out."""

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
from napari_glioma.rois.limits import MAX_CLASSES, MAX_REGIONS, MAX_VERTICES, Effort, too_many
from napari_glioma.rois.roi import MAX_COORDINATE, Roi, stable_id


class Importer:
    """Collects one file's regions."""

    def __init__(self) -> None:
        self._rois: dict[str, Roi] = {}
        self._colours: dict[str, str | None] = {}
        self._warnings: Counter[str] = Counter()
        self._twins: Counter[str] = Counter()
        self._objects = self._vertices = 0
        self._effort = Effort()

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

    def area(self, polygons: Sequence[Sequence[NDArray[np.float64]]]) -> shapely.Geometry:
        """The union of polygons, each its first ring less the others. Valid, and empty if they enclose nothing."""
        outlines = [[list(map(tuple, ring.tolist())) for ring in rings if len(ring)] for rings in polygons]
        loops = [loop for rings in outlines for ring in rings for loop in geometry.loops(ring)]
        self._effort.check_crowding(loops)
        if [len(loop) + 1 for loop in loops] == [len(ring) for rings in polygons for ring in rings]:
            plain = shapely.multipolygons([shapely.Polygon(rings[0], rings[1:]) for rings in polygons])
            if plain.is_valid:
                return plain
        self._effort.check_crossings(loops)
        filled = [[geometry.fill(ring) for ring in rings] for rings in outlines if rings]
        return shapely.union_all([shell - shapely.union_all(holes) if holes else shell for shell, *holes in filled])

    def will_combine(self, areas: Sequence[shapely.Geometry]) -> None:
        """Announce areas before uniting or subtracting them."""
        rings = shapely.get_rings(shapely.get_parts(areas))
        self._effort.check_crossings([shapely.get_coordinates(ring) for ring in rings])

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
