"""Frames of fixed area in which mitoses, or anything else, are counted."""

import math
from collections import Counter
from typing import Self

from pydantic import Field

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.record import Record
from napari_glioma.rois import Roi, new_id, stable_id
from napari_glioma.rois.geometry import Affine, Vertex, box_corners, moved

FRAME_MM2 = 2.0
MITOSIS = "Mitosis"


class Tally(Record):
    class_name: str = Field(min_length=1)
    point: Vertex


class CountingFrame(Record):
    """One finding, however many tallies it holds. Its area follows the slide's µm/px, should that be corrected."""

    id: str = Field(default_factory=new_id)
    bounds: tuple[float, float, float, float]
    """Left, top, right and bottom, in level-0 pixels."""
    tallies: tuple[Tally, ...] = ()

    @classmethod
    def around(
        cls, centre: Vertex, spacing: tuple[float, float], area_mm2: float, slide_size: tuple[int, int] | None
    ) -> Self:
        """A square of this area, moved onto the slide, and cut down to it if the slide is smaller."""
        if not 0 < area_mm2 < math.inf:
            raise GliomaError("A counting frame needs an area above 0 mm².")
        starts, ends = [], []
        for axis in (0, 1):
            side = 1000 * math.sqrt(area_mm2) / spacing[axis]
            start = centre[axis] - side / 2
            if slide_size:
                side = min(side, slide_size[axis])
                start = min(max(start, 0), slide_size[axis] - side)
            starts.append(start)
            ends.append(start + side)
        return cls(bounds=(starts[0], starts[1], ends[0], ends[1]))

    def holds(self, point: Vertex) -> bool:
        left, top, right, bottom = self.bounds
        return left <= point[0] <= right and top <= point[1] <= bottom

    def counts(self) -> Counter[str]:
        return Counter(tally.class_name for tally in self.tallies)

    def findings(self) -> dict[str, int]:
        """The counts to report. A frame without any tally was searched for mitoses, and none was found."""
        return dict(self.counts()) or {MITOSIS: 0}

    def area_mm2(self, spacing: tuple[float, float]) -> float:
        left, top, right, bottom = self.bounds
        return (right - left) * spacing[0] * (bottom - top) * spacing[1] / 1e6

    def per_mm2(self, class_name: str, spacing: tuple[float, float]) -> float:
        return self.counts()[class_name] / self.area_mm2(spacing)

    def as_regions(self) -> list[Roi]:
        """The frame as a rectangle, then each class's tallies as one region of points, to draw or to export."""
        regions = [Roi("rectangle", box_corners(*self.bounds), id=self.id, name="Counting frame")]
        for name in self.counts():
            points = tuple(tally.point for tally in self.tallies if tally.class_name == name)
            regions.append(Roi("point", points, id=stable_id(self.id, name), name="Tally", class_name=name))
        return regions

    def moved(self, affine: Affine) -> "CountingFrame":
        xs, ys = zip(*moved(box_corners(*self.bounds), affine), strict=True)
        tallies = tuple(Tally(class_name=t.class_name, point=moved([t.point], affine)[0]) for t in self.tallies)
        return CountingFrame(id=self.id, bounds=(min(xs), min(ys), max(xs), max(ys)), tallies=tallies)
