"""Other ways in which the same tissue could have been stained, scanned and laid under the grid."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageEnhance
from skimage.color import hed_from_rgb, rgb_from_hed

from napari_glioma.slide import Pixels


def reorient(pixels: NDArray, orientation: int) -> NDArray:
    """One of the eight mirrors and quarter turns; 0 changes nothing."""
    return np.rot90(pixels[:, ::-1] if orientation >= 4 else pixels, orientation % 4)


def restain(pixels: Pixels, gains: NDArray[np.float64]) -> Pixels:
    """Multiply the amounts of haematoxylin, eosin and the residual. Glass has none, and stays as it is."""
    mixing = (hed_from_rgb * gains @ rgb_from_hed).astype(np.float32)
    density = np.log((pixels + np.float32(1)) / 256)
    return (np.exp(density @ mixing) * 256 - 0.5).clip(0, 255).astype(np.uint8)


def rescan(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """As another laboratory might show it: stain, colour balance, saturation, focus and JPEG."""
    pixels = restain(pixels, np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.12, 3)))
    balanced = 255 * (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.05, (3, 1))) * rng.uniform(0.95, 1.05)
    image = Image.fromarray(pixels).point(balanced.clip(0, 255).round().astype(int).ravel().tolist())
    image = ImageEnhance.Color(image).enhance(rng.uniform(0.8, 1.2))
    image = ImageEnhance.Sharpness(image).enhance(rng.uniform(0.1, 1.5))
    if rng.random() < 0.5:
        file = io.BytesIO()
        image.save(file, "JPEG", quality=int(rng.integers(65, 96)), subsampling=int(rng.choice([0, 2])))
        image = Image.open(file)
    return np.asarray(image)


def shift(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """A view of the same size, off the grid and at a slightly other scale, on the image tiled with its mirrors."""
    side = len(pixels)
    margin = side // 4
    tiled = np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)), mode="symmetric")
    seen = side if rng.random() < 0.5 else round(side * rng.uniform(0.92, 1.08))
    x, y = rng.integers(0, len(tiled) - seen + 1, 2)
    return np.asarray(Image.fromarray(tiled[y : y + seen, x : x + seen]).resize((side, side), Image.Resampling.BICUBIC))


def border_with_glass(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Replace what lies beyond one or two straight edges with glass, as at the rim of a section."""
    side = len(pixels)
    y, x = np.mgrid[:side, :side] / side - 0.5
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    bordered = pixels.copy()
    glass = rng.integers(228, 256)
    for turn in range(rng.integers(1, 3)):
        direction = angle + turn * np.pi / 2
        bordered[x * np.cos(direction) + y * np.sin(direction) > rng.uniform(-0.1, 0.4)] = glass
    return bordered


def vary(pixels: Pixels, rng: np.random.Generator, glass: bool) -> Pixels:
    view = shift(reorient(pixels, int(rng.integers(8))), rng)
    return rescan(border_with_glass(view, rng) if glass else view, rng)
