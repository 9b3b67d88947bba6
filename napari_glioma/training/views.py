"""Each image's features, plain and augmented, kept on disk so that memory does not grow with the cohort."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from napari_glioma.analysis.blocks import Blocks, block_type, describe, tissue_fields
from napari_glioma.analysis.cache import features_key
from napari_glioma.analysis.tiling import Tiling, tile
from napari_glioma.core.files import atomic_write
from napari_glioma.core.progress import silent
from napari_glioma.model.encoder import Encoder
from napari_glioma.model.graph import Layout
from napari_glioma.model.runner import Runner
from napari_glioma.slide import Slide, open_slide
from napari_glioma.training.augment import vary
from napari_glioma.training.cohort import Image

AUGMENTED_BLOCKS = 64
"""An augmented view of a whole slide is a sample of this many of its blocks."""


@dataclass(frozen=True)
class View:
    """A file of raw block records. View 0 is the image as `analyze` sees it."""

    path: Path
    dtype: np.dtype

    @property
    def count(self) -> int:
        return self.path.stat().st_size // self.dtype.itemsize

    def is_whole(self) -> bool:
        return self.path.exists() and self.path.stat().st_size % self.dtype.itemsize == 0

    def read(self) -> Blocks:
        return np.fromfile(self.path, self.dtype)

    def sample(self, most: int, rng: np.random.Generator) -> Blocks:
        if (count := self.count) <= most:
            return self.read()
        return np.array(np.memmap(self.path, self.dtype, "r")[np.sort(rng.choice(count, most, replace=False))])


def views_of(image: Image, count: int, layout: Layout, encoder: Encoder, precision: str, folder: Path) -> list[View]:
    """Where an image's views are, or will be. `precision` is as it was asked for, since workers' hardware differs."""
    name = features_key(image.fingerprint, image.spacing, layout, encoder.card, precision)
    return [View(folder / name / f"{index}.blocks", block_type(layout, encoder.features)) for index in range(count)]


def write_views(image: Image, views: Sequence[View], layout: Layout, runner: Runner, spread: Callable = map) -> None:
    """Encode the views that are not there yet. `spread` is a `map`, which may share a slide's blocks among threads."""
    with open_slide(image.path, image.mpp) as slide:
        tiling = tile(slide, layout, silent)
        for index, view in enumerate(views):
            if not view.is_whole():
                with atomic_write(view.path) as scratch, scratch.open("wb") as file:
                    for blocks in _encode(slide, tiling, index, runner, spread):
                        file.write(blocks[tissue_fields(blocks).any(1)].tobytes())


def _encode(slide: Slide, tiling: Tiling, view: int, runner: Runner, spread: Callable) -> Iterator[Blocks]:
    seed, cells = int(slide.fingerprint[:8], 16), tiling.cells
    if view and len(cells) > AUGMENTED_BLOCKS:
        cells = np.random.default_rng([seed, view]).choice(cells, AUGMENTED_BLOCKS, replace=False)

    def augmented(batch: Sequence[np.ndarray]) -> Blocks:
        read = [(cell, *tiling.read(slide, cell)) for cell in batch]
        pixels = [vary(each, np.random.default_rng([seed, view, *cell]), glass=view % 3 == 2) for cell, each, _ in read]
        blocks = describe(pixels, tiling.layout, runner)
        blocks["cell"], blocks["lost"] = batch, [[lost.any()] for *_, lost in read]
        return blocks

    if view:
        return spread(augmented, tiling.batches(cells, runner))
    plain = runner.exact if tiling.needs_fp32 else runner
    return spread(partial(tiling.encode, slide, runner=plain), tiling.batches(cells, plain))
