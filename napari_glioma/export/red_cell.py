"""A check of a typed µm/px by eye: the tissue at that scale, under the outline of a red blood cell."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from napari_glioma.slide import Slide

RED_CELL_UM = 7.5
SCALE_CHECK_CAPTION = f"A ring is a red cell’s size, {RED_CELL_UM} µm. If real ones differ clearly, the µm/px is wrong."
_WIDTH_UM = 160
_SEARCH_PIXELS = 128
_SMOOTHING = 4
"""A ring is drawn this many times as large, and then reduced."""


def scale_check(slide: Slide, mpp: float | None = None, size: tuple[int, int] = (400, 300)) -> NDArray[np.uint8]:
    """(height, width, 3): 160 µm of the slide's densest tissue, with rings of a red cell's size.

    The scale is `mpp` if that is given, and else the slide's own. `size` is the picture's width and height.
    """
    resolution, whole = _WIDTH_UM / size[0], np.array([slide.width, slide.height])
    extent = np.multiply(size, resolution) / (mpp or slide.require_spacing())
    left, top = np.clip(_most_stained(slide) * whole - extent / 2, 0, np.maximum(whole - extent, 0))
    picture = Image.fromarray(slide.for_display(slide.read((left, top, left + extent[0], top + extent[1]), size)))
    ring = _ring(RED_CELL_UM / resolution)
    for place in (0.25, 0.5, 0.75):
        picture.paste(ring, (round(place * size[0] - ring.width / 2), (size[1] - ring.height) // 2), ring)
    return np.asarray(picture)


def _most_stained(slide: Slide) -> NDArray[np.float64]:
    """Where H&E is deepest, as shares of the width and the height. Both stains absorb green, and pen seldom does."""
    red, green, blue = slide.overview(_SEARCH_PIXELS).astype(int).transpose(2, 0, 1)
    stain = Image.fromarray((np.minimum(red, blue) - green).clip(0, 60).astype(np.uint8) * 4)
    depth = np.asarray(stain.filter(ImageFilter.GaussianBlur(3)))
    return (np.add(np.unravel_index(depth.argmax(), depth.shape), 0.5) / depth.shape)[::-1]


def _ring(diameter: float) -> Image.Image:
    """Bright on dark, so that it shows on any tissue. Its hole has that diameter."""
    side = round(2 * diameter) * _SMOOTHING
    draw = ImageDraw.Draw(ring := Image.new("RGBA", (side, side)))
    for colour, width in (("#000000", side // 8), ("#00ffcc", side // 11)):
        draw.circle((side / 2 - 0.5,) * 2, diameter * _SMOOTHING / 2 + width, outline=colour, width=width)
    return ring.reduce(_SMOOTHING)
