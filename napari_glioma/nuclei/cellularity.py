"""A quick count of nuclei in each field, from the pixels that the analysis reads anyway."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from napari_glioma.core.filters import window_sums
from napari_glioma.nuclei.detection import density, is_purple
from napari_glioma.slide import Pixels

_MPP = 2.0
_PATCH = 8
_NEARBY = 5
"""In patches."""
_GLASS = 240
_LEAST_CONTRAST = 0.35
"""Where there are no nuclei, the grain must not set the standard."""
_WEIGHTS = np.array([5.78, -0.49, -5.76])
"""For the logarithms of a peak's three optical densities."""
_BIAS, _NUCLEI_PER_PEAK = 5.05, 1.1
"""These and the weights are fitted so that the counts agree with those of `find_nuclei`."""


def count_nuclei(pixels: Pixels, mpp: float, side: int) -> NDArray[np.float32]:
    """(side, side): an estimate of the nuclei in each field of a square picture, which need not be a whole number.

    `pixels` are RGB at `mpp` µm/px, which should be 2 or finer, with any pen painted out as glass.
    """
    size = max(round(len(pixels) * mpp / _MPP / _PATCH), 1) * _PATCH
    if size != len(pixels):
        pixels = np.asarray(Image.fromarray(pixels).resize((size, size), Image.Resampling.BOX))
    rows, columns, measures = _peaks(pixels)
    # A doubtful peak counts in part, so that the map does not jump with the stain.
    nuclei = _NUCLEI_PER_PEAK / (1 + np.exp(-_BIAS - _WEIGHTS @ np.log(measures)))
    fields = rows * side // size * side + columns * side // size
    return np.bincount(fields, nuclei, side * side).reshape(side, side).astype(np.float32)


def _peaks(pixels: Pixels) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float32]]:
    """The rows and columns of the purple spots that are darkest in red, and (3, n) optical densities in red.

    These are each spot's own, above that of the tissue around it; that of the tissue; and that of the nuclei nearby,
    beside which the grain of neuropil is faint. JPEG at this resolution keeps too little colour to take out the eosin.
    """
    red = np.ascontiguousarray(pixels[..., 0])
    padded = np.pad(red, 2, mode="edge").astype(np.uint16)
    down = padded[:-2] + padded[2:] + 4 * padded[1:-1]
    smooth = down[:, :-2] + down[:, 2:] + 4 * down[:, 1:-1]
    across = np.minimum(np.minimum(smooth[:, :-2], smooth[:, 2:]), smooth[:, 1:-1])
    darkest = np.minimum(np.minimum(across[:-2], across[2:]), across[1:-1])
    peaks = np.flatnonzero((smooth[1:-1, 1:-1] == darkest) & (red < _GLASS))
    peaks = peaks[is_purple(density(red.take(peaks)), density(pixels.reshape(-1, 3)[peaks, 2]))]
    rows, columns = np.divmod(peaks, len(pixels))

    sample = red[::2, ::2]
    stained = sample < _GLASS
    sums = [Image.fromarray(image).reduce(_PATCH // 2) for image in (density(sample) * stained, stained.astype("f4"))]
    total, area = window_sums(np.array(sums), 1)
    around = (total / (area + 0.01))[rows // _PATCH, columns // _PATCH]
    own = np.maximum(density(darkest.take(peaks) / np.float32(36)) - around, 0.01)

    # Weighting by the square lets the nuclei set the contrast, however few they are.
    patches, count = rows // _PATCH * len(total) + columns // _PATCH, total.size
    powers = np.array([np.bincount(patches, own**power, count).reshape(total.shape) for power in (3, 2)], np.float32)
    cubes, squares = window_sums(powers, _NEARBY).reshape(2, -1)[:, patches]
    contrast = np.maximum(cubes / np.maximum(squares, 1e-4), _LEAST_CONTRAST)
    return rows, columns, np.array([own, np.maximum(around, 0.01), contrast])
