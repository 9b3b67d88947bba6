"""The pyramid as the canvas reads it: a screenful at a time."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import dask.array
import numpy as np
from numpy.typing import NDArray

from napari_glioma.core.progress import Progress
from napari_glioma.slide import Slide, pyramid

_BAND = 256
"""Also the chunk, to which napari widens each read."""
_MOST_PIXELS = 8192**2
_readers = ThreadPoolExecutor(4, "slide")


class Level(dask.array.Array):
    """A dask array, except that a window of it is read at once. Without a graph, that takes half the time."""

    slide: Slide
    step: int

    @classmethod
    def of(cls, lazy: dask.array.Array, slide: Slide, step: int) -> Self:
        level = cls(lazy.dask, lazy.name, lazy.chunks, meta=np.empty((0, 0, 0), np.uint8))
        level.slide, level.step = slide, step
        return level

    def __getitem__(self, key: Any) -> Any:
        match key:
            case (slice(step=None | 1), slice(step=None | 1), *channels) if channels in ([], [slice(None)]):
                rows, columns = range(self.shape[0])[key[0]], range(self.shape[1])[key[1]]
                if 0 < len(rows) * len(columns) <= _MOST_PIXELS:
                    return self.read(rows, columns)
        return super().__getitem__(key)

    def read(self, rows: range, columns: range) -> NDArray[np.uint8]:
        def read_band(start: int) -> NDArray[np.uint8]:
            band = rows[start : start + _BAND]
            left, top, right, bottom = (self.step * at for at in (columns.start, band.start, columns.stop, band.stop))
            return self.slide.for_display(self.slide.read((left, top, right, bottom), (len(columns), len(band))))

        return np.vstack(list(_readers.map(read_band, range(0, len(rows), _BAND))))


def levels(slide: Slide, progress: Progress) -> list[Level | NDArray[np.uint8]]:
    """Finest first. The coarsest is read now, because napari would read it whole on the GUI thread."""
    *finer, coarsest = (Level.of(lazy, slide, 2**k) for k, lazy in enumerate(pyramid(slide, progress, _BAND)))
    return [*finer, coarsest[:, :]]
