"""Finds nuclei in a picture, as hills in its haematoxylin.

Each pixel belongs to the summit that it climbs to. Summits with hardly a dip between them are one nucleus. A hill is a
nucleus if it stands out from the tissue around it. Heights are relative to the nuclei nearby, so the strength of the
stain does not matter.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from napari_glioma.core.filters import window_sums
from napari_glioma.slide import Pixels

MPP = 1.0
"""Finer pixels find no more nuclei."""
REACH = 88
"""Pixels further away than this have next to no say in a nucleus."""

_LOWEST_NUCLEUS = 0.3
_LEAST_STAIN = 0.2
_FAINTEST = 0.06
"""In optical density. Pale neuropil has a grain that stands out as well as a nucleus does, but is fainter than this."""
_NEARBY, _CLOSE = 48, 20
_COARSE = 4
"""Means over wide windows vary slowly, and are worked out on pixels this many times as large."""

Map = NDArray[np.float32]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Settings:
    """Chosen on marked fields, by `experiments/nuclei.py`. A typical nucleus has a height of 1."""

    blur: float = 1.1
    """The standard deviation of the smoothing, in µm."""
    sharpening: float = 0.5
    """The share of the surroundings that is taken away, which parts nuclei that touch."""
    tallest: float = 1.9
    """Heights are cut off here, so that a nucleolus or a clump of chromatin makes no summit of its own."""
    joining: float = 0.93
    """Two hills are one if the pass between them reaches this share of the lower."""
    outline: float = 0.4
    """A nucleus ends at this share of its summit's height."""
    area_weight: float = 0.11
    roughness_weight: float = 1.05
    crowding_weight: float = 0.65
    least_score: float = 0.3


TUNED = Settings()


@dataclass(frozen=True)
class Hills:
    """Candidates for nuclei, with an entry for each in every array."""

    centres: NDArray[np.float64]
    """(n, 2): x and y in µm from the picture's corner."""
    areas: NDArray[np.float64]
    heights: NDArray[np.float64]
    roughness: Map
    """The mean depth of the hollows nearby. Where there are many, a low hill is only the texture of the neuropil."""
    crowding: Map
    """The share of the tissue nearby that is as high as a nucleus. Where that is large, a low hill is a pale one."""
    stained: NDArray[np.bool_]
    """Whether it has a nucleus's colour and enough haematoxylin. Tissue without nuclei has hills too."""

    def are_nuclei(self, settings: Settings = TUNED) -> NDArray[np.bool_]:
        score = (
            np.log(self.heights)
            + settings.area_weight * np.log(self.areas)
            - settings.roughness_weight * np.log(self.roughness + 0.01)
            + settings.crowding_weight * np.log(self.crowding + 0.01)
        )
        return self.stained & (self.heights > _LOWEST_NUCLEUS) & (score > settings.least_score)


def density(channel: NDArray) -> Map:
    """Optical density against plain glass. The offset keeps the noise of nearly black pixels in bounds."""
    return np.log(np.float32(248) / (channel + np.float32(5)))


def is_purple(red: NDArray, blue: NDArray) -> NDArray[np.bool_]:
    """Whether optical densities can be those of a nucleus, and not of a red cell, pigment or a gap."""
    return (red > 0.5 * blue) & (red > 0.08)


def find_hills(pixels: Pixels, tissue: NDArray[np.bool_], settings: Settings = TUNED) -> Hills:
    """The hills of RGB `pixels` at `MPP`, where the mask `tissue`, of the same size, is set."""
    red, blue = density(pixels[..., 0]), density(pixels[..., 2])
    stain = red - 0.4 * blue  # Eosin and blood absorb more blue than red, and come out near 0.
    heights = _heights(stain, tissue)
    capped = np.clip(heights, 0, settings.tallest)
    smooth = _gaussian(capped, settings.blur)
    rows, columns = np.nonzero((smooth > _LOWEST_NUCLEUS / 2) & tissue)
    sharpened = smooth + settings.sharpening * (1 - window_sums(capped, 5) / 121)
    hill, summits = _climb(sharpened, rows, columns, settings.joining)
    at_summits = rows[summits], columns[summits]

    inside = capped[rows, columns] > settings.outline * smooth[at_summits][hill]
    inside[summits] = True
    rows, columns, hill = rows[inside], columns[inside], hill[inside]
    weights = np.maximum(capped[rows, columns], 0.01)
    masses = np.bincount(hill, weights)

    def mean(values: NDArray) -> NDArray[np.float64]:
        return np.bincount(hill, weights * values) / masses

    def mean_nearby(image: NDArray) -> Map:
        return _local_mean(image, tissue, _NEARBY)[at_summits[0] // _COARSE, at_summits[1] // _COARSE]

    excess = mean(stain[rows, columns]) - mean_nearby(stain)
    enough = excess > np.maximum(_LEAST_STAIN * mean_nearby(blue), _FAINTEST)
    return Hills(
        centres=np.column_stack([mean(columns), mean(rows)]) + 0.5,
        areas=np.bincount(hill).astype(float),
        heights=mean(weights),
        roughness=mean_nearby(np.maximum(-heights, 0)),
        crowding=mean_nearby(heights > 1),
        stained=enough & is_purple(mean(red[rows, columns]), mean(blue[rows, columns])),
    )


def _heights(stain: Map, tissue: NDArray[np.bool_]) -> Map:
    """The stain above that between the nuclei, over the contrast of the nuclei nearby."""
    stain = _gaussian(stain, 0.6)
    mean = _local_mean(stain, tissue, _CLOSE)
    excess = np.maximum(stain - _enlarged(mean, stain), 0) * tissue
    between = mean - _local_mean(excess, tissue, _CLOSE)
    # Weighting by the square lets the nuclei set the contrast, however few they are.
    contrast = np.maximum(_local_mean(excess, excess * excess, _NEARBY), 0.04)
    return (stain - _enlarged(between, stain)) / _enlarged(contrast, stain)


def _local_mean(image: NDArray, weights: NDArray, radius: int) -> Map:
    """The weighted mean within `radius` of each coarse pixel."""
    coarse = [
        Image.fromarray(each.astype(np.float32, copy=False)).reduce(_COARSE) for each in (image * weights, weights)
    ]
    total, weight = window_sums(np.array(coarse), radius // _COARSE)
    return total / (weight + 1e-6)


def _enlarged(coarse: Map, like: Map) -> Map:
    height, width = like.shape
    box = (0, 0, width / _COARSE, height / _COARSE)
    return np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BILINEAR, box))


def _climb(heights: Map, rows: Indices, columns: Indices, joining: float) -> tuple[Indices, Indices]:
    """Group the pixels at `rows` and `columns` into hills.

    Returns the number of each pixel's hill, and which pixel is each hill's summit.
    """
    width = heights.shape[1] + 2
    places = (rows + 1) * width + columns + 1
    level, count = heights[rows, columns], len(rows)
    # One more pixel, lower than all, stands for everything that is not listed.
    index = np.full((len(heights) + 2) * width, count, np.int32)
    index[places] = uphill = np.arange(count)
    levels, highest = np.append(level, np.float32(-np.inf)), level
    for step in (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1):
        neighbour = index[places + step]
        uphill = np.where(levels[neighbour] > highest, neighbour, uphill)
        highest = levels[uphill]
    summit = _ends(uphill)

    pixel = np.tile(np.arange(count), 2)
    beside = np.concatenate([index[places + 1], index[places + width]])
    border = (beside < count) & (summit[pixel] != summit.take(beside, mode="clip"))
    pixel, beside = pixel[border], beside[border]
    first, second = np.sort([summit[pixel], summit[beside]], axis=0)
    lower = np.where(level[first] < level[second], first, second)
    passes = np.minimum(level[pixel], level[beside])
    joined = np.flatnonzero(passes > joining * level[lower])
    joined = joined[np.argsort(passes[joined])]  # So that a hill joins the neighbour across its highest pass.
    uphill[lower[joined]] = (first + second - lower)[joined]
    summit = _ends(uphill)
    is_summit = summit == np.arange(count)
    return np.cumsum(is_summit)[summit] - 1, np.flatnonzero(is_summit)


def _ends(following: Indices) -> Indices:
    """Where each chain of indices ends, by doubling the stride."""
    while not np.array_equal(further := following[following], following):
        following = further
    return following


def _gaussian(image: Map, sigma: float) -> Map:
    from scipy import ndimage  # Slow to import, and the analysis needs only the rest of this package.

    return ndimage.gaussian_filter(image, sigma, truncate=3)
