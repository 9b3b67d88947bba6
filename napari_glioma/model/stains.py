"""Stain normalisation: a picture as its haematoxylin, eosin and residual, each at a standard strength."""

import numpy as np
from numpy.typing import NDArray

_LEAST_DENSITY = 0.15
_SAMPLE = 4096


def optical_density(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    return -np.log((pixels + np.float32(1)) / 256)


def stain_vectors(density: NDArray[np.float32]) -> NDArray[np.float64]:
    """(3, 3): unit rows for haematoxylin, eosin and the residual, from densities (n, 3) of stained pixels.

    By Macenko's method, the two stains are the extreme directions within the plane that the pixels lie closest to.
    """
    _, axes = np.linalg.eigh(density.T.astype(np.float64) @ density)
    along, across = axes[:, 2] * np.sign(axes[:, 2].sum()), axes[:, 1]
    low, high = np.percentile(np.arctan2(density @ across, density @ along), [1, 99])
    angles = (low + high) / 2 + np.array([-1, 1]) * max((high - low) / 2, 0.01)
    ends = np.outer(np.cos(angles), along) + np.outer(np.sin(angles), across)
    haematoxylin, eosin = ends[np.argsort(-ends[:, 0])]  # Haematoxylin absorbs more red.
    residual = np.cross(haematoxylin, eosin)
    return np.array([haematoxylin, eosin, residual / np.linalg.norm(residual)])


def separate_stains(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The light that each stain alone would pass, as three channels. The residual is signed, so it centres on grey."""
    density = optical_density(pixels)
    stained = density[density.max(2) > _LEAST_DENSITY]
    if not len(stained):
        return pixels
    stained = stained[:: -(-len(stained) // _SAMPLE)]
    unmix = np.linalg.inv(stain_vectors(stained))
    strengths = np.maximum(np.percentile(stained @ unmix, 99, axis=0), _LEAST_DENSITY)
    strengths[2] = strengths[:2].mean()
    amounts = density @ (2 * unmix / strengths).astype(np.float32) + np.array([0, 0, np.log(2)], np.float32)
    return (255 * np.exp(-amounts.clip(0))).round().astype(np.uint8)
