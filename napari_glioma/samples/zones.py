"""The plan of a synthetic section: what kind of tissue lies where."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from scipy.special import expit

PLAN_MPP = 4.0
Plan = NDArray[np.floating]


@dataclass(frozen=True)
class Zones:
    """Maps at `PLAN_MPP`, from 0 to 1 but for the angle. What is neither oligodendroglial nor dense is astrocytic."""

    tissue: Plan
    oligodendroglial: Plan
    dense: Plan
    necrosis: Plan
    palisade: Plan
    grain: Plan
    """The angle along which fibres and long nuclei lie."""

    @property
    def astrocytic(self) -> Plan:
        return (1 - self.oligodendroglial) * (1 - self.dense)


def noise(random: np.random.Generator, shape: tuple[int, ...], grain: float) -> Plan:
    """Smooth noise of about unit variance, with blobs `grain` pixels across."""
    coarse = random.standard_normal([int(side / grain) + 2 for side in shape], np.float32)
    return np.asarray(Image.fromarray(coarse).resize((shape[1], shape[0]), Image.Resampling.BICUBIC))


def biopsy(random: np.random.Generator, width_um: float, height_um: float) -> Zones:
    """A lobulated fragment and a crumb: oligodendroglial on the left, dense and necrotic on the right."""
    shape = round(height_um / PLAN_MPP), round(width_um / PLAN_MPP)

    def ragged(largest: float) -> Plan:
        return np.sum([noise(random, shape, largest / 2**octave) * 0.52**octave for octave in range(6)], axis=0)

    y, x = np.indices(shape, np.float32) / shape[1] + 0.018 * np.stack([ragged(130), ragged(130)])

    def blob(centre_x: float, centre_y: float, radius_x: float, radius_y: float) -> Plan:
        """Positive inside an ellipse, in parts of its radius."""
        return 1 - np.hypot((x - centre_x) / radius_x, (y - centre_y) / radius_y)

    lobes = [(0.27, 0.37, 0.2, 0.21), (0.5, 0.3, 0.24, 0.17), (0.72, 0.33, 0.21, 0.25), (0.52, 0.585, 0.06, 0.035)]
    depth = np.max([blob(*lobe) for lobe in lobes], axis=0)
    tears = np.abs(ragged(110)) < 0.075 * (noise(random, shape, 70) + 0.35 - 2.2 * depth)
    frayed = depth + 0.012 * noise(random, shape, 3)
    tissue = ndimage.gaussian_filter(((frayed > 0) & ~tears).astype(np.float32), 0.9)
    dead = np.maximum(blob(0.72, 0.25, 0.085, 0.042), blob(0.77, 0.38, 0.036, 0.085)) + 0.22 * ragged(45) > 0
    dead = ndimage.binary_fill_holes(ndimage.binary_opening(dead, iterations=3))
    from_dead = ndimage.distance_transform_edt(~dead) * PLAN_MPP
    return Zones(
        tissue=tissue,
        oligodendroglial=expit(14 * blob(0.2, 0.39, 0.17, 0.26)),
        dense=expit(12 * blob(0.78, 0.33, 0.21, 0.3)),
        necrosis=ndimage.gaussian_filter(dead.astype(np.float32), 2.5),
        palisade=(np.exp(-(((from_dead - 25) / 42) ** 2)) * ~dead).astype(np.float32),
        grain=np.where(from_dead < 110, np.arctan2(*np.gradient(from_dead)), 0.9 * noise(random, shape, 80)),
    )


def field(random: np.random.Generator, side_um: float, oligodendroglial: float, dense: float) -> Zones:
    """A square that is one kind of tumour from edge to edge."""
    shape = (round(side_um / PLAN_MPP),) * 2
    none = np.zeros(shape, np.float32)
    return Zones(none + 1, none + oligodendroglial, none + dense, none, none, 0.9 * noise(random, shape, 80))
