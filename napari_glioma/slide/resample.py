"""From tiles to a picture of any box at any size: the one read path of viewing, analysis and training."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from napari_glioma.slide.cache import TILES
from napari_glioma.slide.source import WHITE, Box, Level, Pixels, UnreadableTile

TOLERANCE = 1.05
"""A level this much coarser than what is wanted is good enough."""
_MOSAIC_PIXELS = 2048**2
_EPSILON = 1e-6

Window = tuple[int, int, int, int]


def cheapest_level(levels: Sequence[Level], step: tuple[float, float]) -> Level:
    """The coarsest level that is good enough for pixels of `step` level-0 pixels, in x and y."""
    fit = [level for level in levels if all(d <= s * TOLERANCE for d, s in zip(level.downsample, step, strict=True))]
    return fit[-1] if fit else levels[0]


def resample(level: Level, box: Box, size: tuple[int, int]) -> tuple[Pixels, NDArray[np.bool_]]:
    """The picture of `box`, which is in level-0 pixels, and which of its pixels were lost to bad tiles."""
    width, height = size
    in_level = np.divide(box, level.downsample * 2)
    ratios = (in_level[2:] - in_level[:2]) / size
    shrink = _shrink(level, float(ratios.min()))
    pixels, lost = np.full((height, width, 3), WHITE, np.uint8), np.zeros((height, width), bool)
    _paint(level, shrink, tuple((in_level / shrink).tolist()), pixels, lost)
    return pixels, lost


def _shrink(level: Level, ratio: float) -> int:
    """How far tiles are shrunk as they are decoded. Halving a ratio of three would spoil its average."""
    shrink, tile = 1, math.gcd(level.tile_width, level.tile_height)
    while 2 * shrink <= ratio * TOLERANCE and tile % (2 * shrink) == 0 and round(ratio / shrink, 6) != 3:
        shrink *= 2
    return shrink


def _paint(level: Level, shrink: int, box: Box, pixels: Pixels, lost: NDArray[np.bool_]) -> None:
    """Fill `pixels` and `lost`. From here on, positions are in pixels of the shrunken level."""
    left, top, right, bottom = box
    height, width = lost.shape
    level_width, level_height = -(-level.width // shrink), -(-level.height // shrink)
    if right <= 0 or bottom <= 0 or left >= level_width or top >= level_height:
        return
    ratios = (right - left) / width, (bottom - top) / height
    method, margin = _filter(ratios)
    x0, x1 = _span(left, right, margin, level_width)
    y0, y1 = _span(top, bottom, margin, level_height)

    if math.dist(box, (x0, y0, x0 + width, y0 + height)) < _EPSILON:
        for area in _assemble(level, shrink, (x0, y0, x1, y1), pixels):
            lost[area] = True
    elif (x1 - x0) * (y1 - y0) > _MOSAIC_PIXELS and lost.size > 1:
        # Cutting across the axis with more tiles keeps full-width strips from being decoded again and again.
        if width == 1 or (height > 1 and (y1 - y0) / level.tile_height >= (x1 - x0) / level.tile_width):
            half = height // 2
            cut = top + half * ratios[1]
            _paint(level, shrink, (left, top, right, cut), pixels[:half], lost[:half])
            _paint(level, shrink, (left, cut, right, bottom), pixels[half:], lost[half:])
        else:
            half = width // 2
            cut = left + half * ratios[0]
            _paint(level, shrink, (left, top, cut, bottom), pixels[:, :half], lost[:, :half])
            _paint(level, shrink, (cut, top, right, bottom), pixels[:, half:], lost[:, half:])
    else:
        mosaic = np.full((y1 - y0, x1 - x0, 3), WHITE, np.uint8)
        bad_areas = _assemble(level, shrink, (x0, y0, x1, y1), mosaic)
        within = (max(left - x0, 0), max(top - y0, 0), min(right, x1) - x0, min(bottom, y1) - y0)
        if method == Image.Resampling.BOX and max(ratios) <= TOLERANCE:
            narrowed = _box_filtered(mosaic.swapaxes(0, 1), within[0], within[2], width).swapaxes(0, 1)
            pixels[:] = _box_filtered(narrowed, within[1], within[3], height)
        else:
            pixels[:] = np.asarray(Image.fromarray(mosaic).resize((width, height), method, within))
        for rows, columns in bad_areas:
            lost[_touched(rows, within[1], ratios[1]), _touched(columns, within[0], ratios[0])] = True


def _filter(ratios: tuple[float, float]) -> tuple[Image.Resampling, int]:
    """The filter for these source pixels per output pixel, and how far it reaches beyond the box.

    Pillow's box filter takes source pixels whole. Near a whole ratio that is the area average, and it leaves
    texture as sharp wherever the box starts. In between it would alias, so a filter as sharp stands in for it.
    """
    if min(ratios) * TOLERANCE < 1:
        return Image.Resampling.BICUBIC, math.ceil(2 * max(*ratios, 1))
    if all(ratio > 4 or 1 / TOLERANCE <= ratio / round(ratio) <= TOLERANCE for ratio in ratios):
        return Image.Resampling.BOX, 0
    return Image.Resampling.HAMMING, math.ceil(max(ratios))


def _box_filtered(pixels: Pixels, start: float, stop: float, count: int) -> Pixels:
    """Pillow's box filter along the first axis, for a ratio near one, in a fraction of its time.

    That is most reads of an analysis. Nearly every row is a copy of one source row, and the rest are the mean of two.
    Filtering the row numbers themselves tells which.
    """
    numbers = Image.fromarray(np.arange(len(pixels), dtype=np.float32)[None])
    sources = np.asarray(numbers.resize((count, 1), Image.Resampling.BOX, (start, 0, stop, 1)))[0]
    first = sources.astype(int)
    result = np.empty_like(pixels, shape=(count, *pixels.shape[1:]))
    for begin, end in pairwise([0, *(np.flatnonzero(first[1:] - first[:-1] != 1) + 1).tolist(), count]):
        result[begin:end] = pixels[first[begin] : first[begin] + end - begin]
    means = np.flatnonzero(sources != first)
    result[means] = (result[means].astype(np.uint16) + pixels[first[means] + 1] + 1) // 2
    return result


def _span(start: float, stop: float, margin: int, length: int) -> tuple[int, int]:
    """Whole pixels around an interval. The margin stops at the slide's edge, so that no white bleeds in."""
    first = math.floor(start + _EPSILON)
    end = max(math.ceil(stop - _EPSILON), first + 1)
    return min(first, max(first - margin, 0)), max(end, min(end + margin, length))


def _touched(source: slice, offset: float, ratio: float) -> slice:
    first = math.floor((source.start - offset) / ratio + _EPSILON)
    return slice(max(first, 0), max(math.ceil((source.stop - offset) / ratio - _EPSILON), 0))


def _assemble(level: Level, shrink: int, window: Window, mosaic: Pixels) -> list[tuple[slice, slice]]:
    """Copy the tiles under `window` into `mosaic`, and return the rows and columns of those that are bad."""
    x0, y0, x1, y1 = window
    bad_areas = []
    for (row, rows, tile_rows), (column, columns, tile_columns) in product(
        _overlaps(y0, y1, level.tile_height // shrink, -(-level.height // shrink)),
        _overlaps(x0, x1, level.tile_width // shrink, -(-level.width // shrink)),
    ):
        try:
            mosaic[rows, columns] = TILES.tile(level, column, row, shrink)[tile_rows, tile_columns]
        except UnreadableTile:
            bad_areas.append((rows, columns))
    return bad_areas


def _overlaps(start: int, stop: int, tile: int, length: int) -> list[tuple[int, slice, slice]]:
    """Along one axis: each tile's index, and its overlap with the interval, from the interval's start and its own."""
    overlaps = []
    for index in range(max(start, 0) // tile, -(-min(stop, length) // tile)):
        origin = index * tile
        first, end = max(start, origin), min(stop, origin + tile, length)
        overlaps.append((index, slice(first - start, end - start), slice(first - origin, end - origin)))
    return overlaps
