"""A slide as lazy arrays for a viewer."""

import math
import uuid
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from napari_glioma.core.progress import Progress, silent
from napari_glioma.slide.slide import Slide
from napari_glioma.slide.source import Pixels

if TYPE_CHECKING:
    import dask.array

_TOP_SIDE = 1024


def pyramid(slide: Slide, progress: Progress = silent, chunk: int = 512) -> list["dask.array.Array"]:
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
            _VirtualLevel(slide, 2**level, (rows << (top - level), columns << (top - level), 3)),
            chunks=(chunk, chunk, 3),
            name=f"slide-{uuid.uuid4().hex}",
            meta=np.empty((0, 0, 0), np.uint8),
            getitem=_read_chunk,
            inline_array=True,
        )
        for level in range(top + 1)
    ]


@dataclass(frozen=True)
class _VirtualLevel:
    """As much of an array as dask needs."""

    slide: Slide
    step: int
    shape: tuple[int, int, int]
    dtype = np.dtype(np.uint8)
    ndim = 3


def _read_chunk(level: _VirtualLevel, key: tuple[slice, slice, slice]) -> Pixels:
    """Unlike dask's own getter, this one is always asked for a whole chunk."""
    rows, columns, _ = key
    box = columns.start * level.step, rows.start * level.step, columns.stop * level.step, rows.stop * level.step
    return level.slide.for_display(level.slide.read(box, (columns.stop - columns.start, rows.stop - rows.start)))
