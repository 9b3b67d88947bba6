"""From the pixels of blocks to their features: the one path that slides and training share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from napari_glioma.core.scale import Scale
from napari_glioma.model.card import EncoderInput
from napari_glioma.model.graph import Layout
from napari_glioma.model.runner import Runner
from napari_glioma.model.stains import separate_stains
from napari_glioma.slide import TISSUE_MPP, Pixels, tissue_mask

PREPROCESSING = 1
"""Part of every cache key. Raise it when the same slide would give other features."""
LEAST_TISSUE = 0.5
"""The share of a finest field that must be tissue for it to count."""

_WINDOW_PIXELS = 256
_GLASS = 243
_RIM = 2
"""Mask pixels kept around the tissue, which also closes the small gaps within it."""

Blocks = NDArray[np.void]
"""Records of `block_type`."""


def block_type(layout: Layout, features: int) -> np.dtype:
    finest = layout.finest.sum()
    return np.dtype(
        [
            ("cell", np.int32, 2),
            ("features", np.float16, (len(layout.levels), features)),
            ("tissue", np.float16, finest),
            ("lost", bool, finest),
        ]
    )


def tissue_fields(blocks: Blocks) -> NDArray[np.bool_]:
    """(blocks, finest slots): the fields that are tissue, and were read whole."""
    return (blocks["tissue"] >= LEAST_TISSUE) & ~blocks["lost"]


def finest_fields(blocks: Blocks) -> tuple[NDArray[np.float16], NDArray[np.float16], NDArray[np.bool_]]:
    """What familiarity is judged on."""
    return blocks["features"][:, -blocks["tissue"].shape[1] :], blocks["tissue"], tissue_fields(blocks)


def cell_means(image: NDArray, side: int) -> NDArray[np.float32]:
    """A square image as the means of side × side cells."""
    step = len(image) // side
    return image.reshape(side, step, side, step).mean((1, 3), dtype=np.float32)


def prepare(pixels: Pixels, mpp: float, input: EncoderInput) -> tuple[Pixels, NDArray[np.bool_]]:
    """What the encoder sees of a square picture, and its tissue mask.

    All that is not tissue becomes plain glass, so that pen, dust and the scanner's tint cannot sway the tissue nearby.
    """
    side = round(len(pixels) * mpp / TISSUE_MPP)
    mask = tissue_mask(_resized(pixels, side))
    kept = ndimage.binary_dilation(mask, np.ones((3, 3), bool), _RIM)
    if not kept.all():
        kept = np.asarray(Image.fromarray(kept).resize(pixels.shape[:2], Image.Resampling.NEAREST))
        pixels = np.where(kept[..., None], pixels, np.uint8(_GLASS))
    return separate_stains(pixels) if input == "stains" else pixels, mask


def cut_windows(pixels: Sequence[Pixels], scale: Scale, side: int) -> tuple[Pixels, int]:
    """Pictures `side` fields across, at this scale's resolution, as windows (n, rows, columns, px, px, 3).

    Also returns how many fields lie across a window.
    """
    fields = min(_WINDOW_PIXELS // scale.field_pixels, side)
    across, window = side // fields, fields * scale.field_pixels
    resized = np.stack([_resized(each, across * window) for each in pixels])
    return resized.reshape(-1, across, window, across, window, 3).swapaxes(2, 3), int(fields)


def describe(pixels: Sequence[Pixels], layout: Layout, runner: Runner) -> Blocks:
    """The features and tissue of blocks, from their pixels at the finest resolution. Glass is not encoded."""
    blocks = np.zeros(len(pixels), block_type(layout, runner.features))
    prepared, masks = zip(
        *(prepare(each, layout.scales[-1].read_mpp, runner.card.input) for each in pixels), strict=True
    )
    blocks["tissue"] = [cell_means(mask, layout.sides[-1]).ravel() for mask in masks]
    wanted = layout.covered(tissue_fields(blocks)) > 0
    for level, (scale, side) in enumerate(zip(layout.scales, layout.sides, strict=True)):
        windows, fields = cut_windows(prepared, scale, side)
        slots, across = layout.levels == level, side // fields
        with_tissue = wanted[:, slots].reshape(-1, across, fields, across, fields).any((2, 4))
        features = np.zeros((*with_tissue.shape, fields, fields, runner.features), np.float16)
        features[with_tissue] = runner(windows[with_tissue], fields)
        blocks["features"][:, slots] = features.swapaxes(2, 3).reshape(len(blocks), side * side, -1)
    return blocks


def _resized(pixels: Pixels, side: int) -> Pixels:
    if side == len(pixels):
        return pixels
    return np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.BOX))
