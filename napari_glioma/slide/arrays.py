"""A slide as lazy arrays for a viewer."""

import math
import uuid
from typing import TYPE_CHECKING

import numpy as np

from napari_glioma.core.progress import Progress, silent
from napari_glioma.slide.slide import Slide
from napari_glioma.slide.source import Pixels

if TYPE_CHECKING:
    import dask.array

_TOP_SIDE = 1024
_CHUNK = 512


def pyramid(slide: Slide, progress: Progress = silent) -> list["dask.array.Array"]:
    """Arrays of (rows, columns, 3) in display colours. A pixel of level k is exactly 2**k pixels of the slide.

    napari works out each level's downsample from its shape, so the slide is padded with white on the right and
    below until every level halves exactly. Otherwise coarse levels would drift towards the far corner.
    """
    import dask.array  # Slow to import, and analysis does without it.

    slide.build_overview(progress)
    top = max(math.ceil(math.log2(max(slide.width, slide.height) / _TOP_SIDE)), 0)
    rows, columns = -(-slide.height // 2**top), -(-slide.width // 2**top)
    return [
        dask.array.from_array(
            _Reader(slide, 2**level, (rows << (top - level), columns << (top - level), 3)),
            chunks=(_CHUNK, _CHUNK, 3),
            name=f"slide-{uuid.uuid4().hex}",
            meta=np.empty((0, 0, 0), np.uint8),
            fancy=False,
        )
        for level in range(top + 1)
    ]


class _Reader:
    """As much of an array as dask needs."""

    dtype = np.dtype(np.uint8)
    ndim = 3

    def __init__(self, slide: Slide, step: int, shape: tuple[int, int, int]) -> None:
        self._slide, self._step, self.shape = slide, step, shape

    def __getitem__(self, key: tuple[slice | int, ...]) -> Pixels:
        # dask folds the caller's own indexing into the key, so it may hold single indices and steps.
        rows, columns = (np.arange(*_bounds(part, length)) for part, length in zip(key[:2], self.shape, strict=False))
        if not rows.size or not columns.size:
            return np.broadcast_to(np.uint8(0), self.shape)[key]
        top, bottom, left, right = int(rows.min()), int(rows.max()) + 1, int(columns.min()), int(columns.max()) + 1
        step = self._step
        pixels = self._slide.read((left * step, top * step, right * step, bottom * step), (right - left, bottom - top))
        within = (slice(None, None, part.step) if isinstance(part, slice) else 0 for part in key[:2])
        return self._slide.for_display(pixels)[(*within, *key[2:])]


def _bounds(part: slice | int, length: int) -> tuple[int, ...]:
    return part.indices(length) if isinstance(part, slice) else (part % length, part % length + 1)
