"""Image filters in plain numpy. On small images, shifted sums take less time than importing scipy's filters."""

import numpy as np
from numpy.typing import NDArray


def window_sums(image: NDArray, radius: int) -> NDArray:
    """The sum over the square within `radius` of each pixel, along the last two axes, mirrored at the border.

    A mask gives counts, and any other image keeps its type.
    """
    side = 2 * radius + 1
    if image.dtype == bool:
        image = image.astype(np.min_scalar_type(side**2))
    padded = np.pad(image, [(0, 0)] * (image.ndim - 2) + [(radius, radius)] * 2, mode="symmetric")
    return _run_sums(_run_sums(padded, side).swapaxes(-1, -2), side).swapaxes(-1, -2)


def majority(mask: NDArray[np.bool_], radius: int) -> NDArray[np.bool_]:
    """Where most of the square within `radius` is set, which drops specks and fills pinholes."""
    return window_sums(mask, radius) > (2 * radius + 1) ** 2 // 2


def widen(mask: NDArray[np.bool_], radius: int) -> NDArray[np.bool_]:
    return window_sums(mask, radius) > 0


def _run_sums(values: NDArray, length: int) -> NDArray:
    """Sums of `length` neighbours along the last axis, each from two runs of half that length."""
    if length == 1:
        return values
    half = length // 2
    halves = _run_sums(values, half)
    sums = halves[..., :-half] + halves[..., half:]
    return sums[..., :-1] + values[..., length - 1 :] if length % 2 else sums
