"""Where the tissue is, by its colour."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.progress import Progress, silent
from napari_glioma.slide.slide import Slide
from napari_glioma.slide.source import Pixels

TISSUE_MPP = 8.0
MAX_SLIDE_MM2 = 20_000
"""The largest glass in use, 152 × 102 mm, has 15,500."""

_RADIUS = 2
_REACH = 2 * _RADIUS
"""No pixel further away than this has a say in a pixel's answer."""
_BAND_PIXELS = 2**19


@dataclass(frozen=True)
class Tissue:
    """Pixel (r, c) covers [c, c + 1) × [r, r + 1) times `TISSUE_MPP` µm from the slide's corner."""

    mask: NDArray[np.bool_]
    unreadable: NDArray[np.bool_]


def find_tissue(slide: Slide, progress: Progress = silent) -> Tissue:
    x, y = (TISSUE_MPP / mpp for mpp in slide.require_spacing())
    width, height = math.ceil(slide.width / x - 1e-6), math.ceil(slide.height / y - 1e-6)
    area = width * height * TISSUE_MPP**2 / 1e6
    if area > MAX_SLIDE_MM2:
        raise GliomaError(
            f"At {slide.mpp:.4g} µm/px, {slide.name} would cover {area:,.0f} mm², over the limit of "
            f"{MAX_SLIDE_MM2:,} mm² and larger than any glass slide. Check its µm/px."
        )
    slide.build_overview(progress)
    stained, ink, unreadable = (np.empty((height, width), bool) for _ in range(3))
    box = (0, 0, width * x, height * y)
    for rows, pixels, lost in slide.read_bands(box, (width, height), "Finding tissue", progress):
        stained[rows], ink[rows] = _colours(pixels)
        unreadable[rows] = lost
    mask = _tidy(stained, ink)
    mask[unreadable] = False
    return Tissue(mask, unreadable)


def tissue_mask(pixels: Pixels) -> NDArray[np.bool_]:
    """Which pixels, at `TISSUE_MPP`, are stained tissue. The rule is local, and takes all around them for glass."""
    stained, ink = np.empty(pixels.shape[:2], bool), np.empty(pixels.shape[:2], bool)
    for rows in _bands(stained):
        stained[rows], ink[rows] = _colours(pixels[rows])
    return _tidy(stained, ink)


def _colours(pixels: Pixels) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which pixels have the colour of H&E, and which that of a marker pen."""
    red, green, blue = (pixels[..., channel].astype(np.int16) for channel in range(3))
    # Both dyes absorb green most. Glass, dust and shadows are grey, or tinted from red to blue with green between.
    purple = red + blue - 2 * green
    # Haematoxylin, however blue, passes about as much red as green or more. Green and blue inks absorb red.
    redness = red - green
    green_or_blue = (redness < -10) | (2 * redness < blue - red - 55)
    brightest = np.maximum(red, blue)
    black_or_navy = (red < 48) | ((brightest < 90) & (brightest - green < 28))
    ink = green_or_blue | black_or_navy
    # The faint edge of a blue stroke is not enough to call ink, but it has no eosin in it either.
    has_eosin = 8 * redness >= blue - red
    # JPEG smears colour, though not darkness, from tissue onto the glass beside it.
    return (purple >= 16) & has_eosin & (green < 234) & ~ink, ink


def _tidy(stained: NDArray[np.bool_], ink: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A majority vote drops specks and fills pinholes. Strokes of ink are widened to take in their faint edges."""
    majority = (2 * _RADIUS + 1) ** 2 // 2
    mask = np.empty_like(stained)
    for rows in _bands(mask):
        start = max(rows.start - _REACH, 0)
        around = slice(start, rows.stop + _REACH)
        tissue = (_neighbours(stained[around]) > majority) & (_neighbours(_neighbours(ink[around]) > majority) == 0)
        mask[rows] = tissue[rows.start - start : rows.stop - start]
    return mask


def _neighbours(mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """How many pixels are set in the square around each. Shifted sums are many times as fast as scipy's filters."""
    height, width = mask.shape
    padded = np.zeros((height + 2 * _RADIUS, width + 2 * _RADIUS), np.uint8)
    padded[_RADIUS:-_RADIUS, _RADIUS:-_RADIUS] = mask
    shifts = range(1, 2 * _RADIUS + 1)
    down = sum((padded[shift : shift + height] for shift in shifts), padded[:height])
    return sum((down[:, shift : shift + width] for shift in shifts), down[:, :width])


def _bands(mask: NDArray[np.bool_]) -> list[slice]:
    """Rows in runs small enough for the processor's cache."""
    rows = max(_BAND_PIXELS // max(mask.shape[1], 1), 8 * _REACH)
    return [slice(start, start + rows) for start in range(0, len(mask), rows)]
