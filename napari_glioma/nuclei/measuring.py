"""The nuclei of a slide, or of a region of it."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.filters import widen
from napari_glioma.core.progress import Progress, silent
from napari_glioma.nuclei.detection import MPP, REACH, find_hills
from napari_glioma.slide import TISSUE_MPP, Pixels, Slide, tissue_mask

COARSEST_MPP = 2.5

_TILE = 768
_THREADS = 4
_CELL = round(TISSUE_MPP / MPP)

Window = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels at `MPP` from the slide's corner."""


@dataclass(frozen=True, eq=False)
class Nuclei:
    """Nuclei of every kind of cell: the count says nothing of how many are tumour."""

    centres: NDArray[np.float64]
    """(n, 2): x and y in level-0 pixels."""
    diameters: NDArray[np.float64]
    """(n,): in µm, of the circle with each one's area."""
    tissue_mm2: float
    """The H&E tissue in which they were sought, without glass and pen."""

    @property
    def count(self) -> int:
        return len(self.centres)

    @property
    def per_mm2(self) -> float | None:
        return self.count / self.tissue_mm2 if self.tissue_mm2 else None

    @property
    def median_diameter(self) -> float | None:
        return float(np.median(self.diameters)) if self.count else None

    @property
    def size_spread(self) -> float | None:
        """The interquartile range of the diameters, over their median."""
        if not self.count:
            return None
        lower, median, upper = np.percentile(self.diameters, [25, 50, 75])
        return float((upper - lower) / median)


def find_nuclei(slide: Slide, region: shapely.Geometry | None = None) -> NDArray[np.float64]:
    """The centres of the nuclei in H&E tissue, as (n, 2) x and y in level-0 pixels.

    `slide` must know its µm/px, and be scanned at 2.5 µm/px or finer. `region` is a shapely geometry in level-0 pixels.
    Without it, the whole slide is searched.
    """
    return measure_nuclei(slide, region).centres


def measure_nuclei(slide: Slide, region: shapely.Geometry | None = None, progress: Progress = silent) -> Nuclei:
    """As `find_nuclei`, with their sizes and the area of tissue. `progress` is told how many tiles are done."""
    spacing = np.array(slide.require_spacing())
    if spacing.max() > COARSEST_MPP:
        raise GliomaError(
            f"{slide.name} is too coarse to show nuclei: it has {spacing.max():.3g} µm/px, "
            f"and {COARSEST_MPP} or finer is needed."
        )
    scale = spacing / MPP
    size = np.floor(np.array([slide.width, slide.height]) * scale + 1e-6).astype(int)
    shape = shapely.box(0, 0, *size)
    if region is not None:
        shape &= shapely.make_valid(shapely.transform(region, lambda points: points * scale))
    windows = _windows(shape)
    parts = [Nuclei(np.empty((0, 2)), np.empty(0), 0)]
    with ThreadPoolExecutor(_THREADS) as pool:
        # A few at a time, which bounds the wait after a cancellation.
        for first in range(0, len(windows), _THREADS):
            progress("Finding nuclei", first, len(windows))
            batch = windows[first : first + _THREADS]
            # A geometry that has been prepared cannot be shared among threads, so each gets its own piece.
            pieces = [shape & shapely.box(*window).buffer(1) for window in batch]
            parts += pool.map(partial(_measure_window, slide, scale, size), batch, pieces)
    progress("Finding nuclei", len(windows), len(windows))
    return Nuclei(
        np.concatenate([part.centres for part in parts]),
        np.concatenate([part.diameters for part in parts]),
        sum(part.tissue_mm2 for part in parts),
    )


def _windows(shape: shapely.Geometry) -> list[Window]:
    """Tiles that cover a shape, with corners on the grid of the tissue mask."""
    if not shape.area:
        return []
    left, top = (math.floor(start / _CELL) * _CELL for start in shape.bounds[:2])
    right, bottom = (math.ceil(stop / _CELL) * _CELL for stop in shape.bounds[2:])
    corners = product(range(top, bottom, _TILE), range(left, right, _TILE))
    windows = [(x, y, min(x + _TILE, right), min(y + _TILE, bottom)) for y, x in corners]
    return [window for window in windows if shape.intersects(shapely.box(*window))]


def _measure_window(slide: Slide, scale: NDArray, size: NDArray, window: Window, shape: shapely.Geometry) -> Nuclei:
    start, stop = np.maximum(np.array(window[:2]) - REACH, 0), np.minimum(np.array(window[2:]) + REACH, size)
    width, height = (stop - start).tolist()

    def read(step: int) -> Pixels:
        return slide.read((*(start / scale), *(stop / scale)), (-(-width // step), -(-height // step)))

    def wanted(points: NDArray[np.float64]) -> NDArray[np.bool_]:
        return ((points >= window[:2]) & (points < window[2:])).all(axis=1) & shapely.intersects_xy(shape, points)

    tissue = tissue_mask(read(_CELL))
    cell = (stop - start) / tissue.shape[::-1]
    shapely.prepare(shape)
    tissue_mm2 = wanted(start + (np.argwhere(tissue)[:, ::-1] + 0.5) * cell).sum() * cell.prod() * MPP**2 / 1e6
    if not tissue.any():
        return Nuclei(np.empty((0, 2)), np.empty(0), 0)
    # The mask is coarser than a nucleus, and would cut off those on a section's edge.
    searched = np.asarray(Image.fromarray(widen(tissue, 1)).resize((width, height), Image.Resampling.NEAREST))
    hills = find_hills(read(1), searched)
    centres = start + hills.centres
    kept = hills.are_nuclei() & wanted(centres)
    return Nuclei(centres[kept] / scale, 2 * MPP * np.sqrt(hills.areas[kept] / np.pi), float(tissue_mm2))
