"""Which blocks of a slide to read, and where they lie."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_glioma.analysis.blocks import LEAST_TISSUE, Blocks, cell_means, describe
from napari_glioma.core.errors import GliomaError
from napari_glioma.core.progress import Progress
from napari_glioma.model.graph import Layout
from napari_glioma.model.runner import Runner
from napari_glioma.result import Fields
from napari_glioma.slide import TISSUE_MPP, Pixels, Slide, find_tissue

MOST_NODES = 2_000_000
"""About 7,500 mm² of tissue, four times what a standard glass slide can hold."""
COARSENESS_ALLOWED = 1.15
_EXACT_UP_TO_MM2 = 4


@dataclass(frozen=True, eq=False)
class Tiling:
    layout: Layout
    spacing: tuple[float, float]
    origin: tuple[float, float]
    expected: NDArray[np.bool_]
    """(block rows, block columns, finest slots): where the overview shows tissue, or could not be read."""

    @property
    def cells(self) -> NDArray[np.intp]:
        """(blocks, 2): the row and column of each block worth reading."""
        return np.argwhere(self.expected.any(2))

    @property
    def needs_fp32(self) -> bool:
        """Among few fields, one that rounding tips into unfamiliar can move the answer, and fp32 costs little."""
        return len(self.cells) * self.layout.block_um**2 <= _EXACT_UP_TO_MM2 * 1e6

    def fields(self, level: int, cells: NDArray[np.integer]) -> Fields:
        scale, side = self.layout.scales[level], int(self.layout.sides[level])
        size = scale.field_um / self.spacing[0], scale.field_um / self.spacing[1]
        shape = self.expected.shape[0] * side, self.expected.shape[1] * side
        return Fields(scale, self.origin, size, shape, cells.astype(np.int32))

    def batches(self, cells: NDArray[np.intp], runner: Runner) -> list[NDArray[np.intp]]:
        size = runner.blocks_per_batch(self.layout.block_pixels)
        return [cells[start : start + size] for start in range(0, len(cells), size)]

    def read(self, slide: Slide, cell: NDArray[np.integer]) -> tuple[Pixels, NDArray[np.bool_]]:
        """A block's pixels, and which of its finest fields lost any to a bad tile."""
        box = tuple(self.fields(0, cell[None]).boxes[0].tolist())
        pixels, lost = slide.read_checked(box, (self.layout.block_pixels,) * 2)
        side = self.layout.sides[-1]
        return pixels, cell_means(lost, side).ravel() > 0 if lost.any() else np.zeros(side * side, bool)

    def encode(self, slide: Slide, cells: NDArray[np.intp], runner: Runner) -> Blocks:
        pixels, lost = zip(*(self.read(slide, cell) for cell in cells), strict=True)
        blocks = describe(pixels, self.layout, runner)
        blocks["cell"], blocks["lost"] = cells, lost
        return blocks


def tile(slide: Slide, layout: Layout, progress: Progress) -> Tiling:
    """Lay the grid from the tissue's top-left corner, so that glass around the tissue does not move it."""
    spacing, needed = slide.require_spacing(), layout.scales[-1].read_mpp
    if max(spacing) > needed * COARSENESS_ALLOWED:
        raise GliomaError(
            f"{slide.name} has {max(spacing):.3g} µm/px, too coarse for this model, which reads at {needed:g} µm/px. "
            "Use a sharper scan, or a model trained on coarser ones."
        )
    if not slide.is_brightfield:
        raise GliomaError(
            f"{slide.name} is not a colour brightfield image. It can be viewed, but only H&E is analysed."
        )
    tissue = find_tissue(slide, progress)
    mask = tissue.mask | tissue.unreadable
    top, left = int(mask.any(1).argmax()), int(mask.any(0).argmax())
    side, field = int(layout.sides[-1]), round(layout.scales[-1].field_um / TISSUE_MPP)
    mask = mask[top:, left:]
    mask = np.pad(mask, [(0, -length % (side * field)) for length in mask.shape])
    counts = mask.reshape(-1, field, mask.shape[1]).sum(1, np.uint16).reshape(len(mask) // field, -1, field).sum(2)
    expected = (counts >= LEAST_TISSUE * field**2).reshape(len(counts) // side, side, -1, side).swapaxes(1, 2)
    origin = left * TISSUE_MPP / spacing[0], top * TISSUE_MPP / spacing[1]
    tiling = Tiling(layout, spacing, origin, expected.reshape(*expected.shape[:2], -1))
    if (nodes := len(tiling.cells) * len(layout.levels)) > MOST_NODES:
        raise GliomaError(
            f"{slide.name} has {nodes:,} fields at {slide.mpp:.3g} µm/px, over the limit of {MOST_NODES:,}. "
            "Check its µm/px."
        )
    return tiling
