"""Analyse a slide, and answer questions about its regions."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray
from shapely import Geometry, Polygon

from napari_glioma.analysis.appearance import Appearance
from napari_glioma.analysis.blocks import Blocks
from napari_glioma.analysis.embedding import Focus, embed
from napari_glioma.analysis.evidence import Evidence
from napari_glioma.analysis.tiling import Tiling, tile
from napari_glioma.core.errors import GliomaError
from napari_glioma.core.preprocessing import current_versions
from napari_glioma.core.progress import Progress, silent
from napari_glioma.model import Model
from napari_glioma.result import Analysis, Attention, ClassMap, Maps, Marks, Prediction, Provenance, Use
from napari_glioma.slide import Slide

_PREVIEW_SECONDS = 1.0
_PREVIEW_SHARE = 0.05
"""Previews of a large slide come less often, so that they take no more than this share of the time."""


class Examination:
    """An analysis with the features behind it. Geometry is in level-0 pixels, and no question reads the slide."""

    def __init__(self, model: Model, tiling: Tiling, blocks: Blocks, provenance: Provenance) -> None:
        self._evidence = Evidence(model, blocks)
        self._appearance = Appearance(model, blocks)
        maps = _maps(self._evidence, tiling, blocks, with_variance=True)
        prediction = self._evidence.predict(unreadable=len(maps.unreadable))
        self.analysis = Analysis(provenance, model.card.tasks, prediction, maps)

    def given(self, marks: Marks) -> Analysis:
        """The analysis, with its call, attention and mask, in the light of what the pathologist has recorded."""
        maps = self.analysis.maps
        use = np.where(maps.finest.within(marks.left_out), np.uint8(Use.MARKED), maps.use)
        prediction = self.without(marks.left_out).model_copy(update={"known_glioma": marks.known_glioma})
        return replace(self.analysis, prediction=prediction, maps=replace(maps, use=use))

    def region(self, geometry: Geometry, marks: Marks | None = None) -> Prediction:
        """What this region is alone, less whatever the pathologist has left out."""
        excluded = marks.left_out if marks else None
        maps = self.analysis.maps
        chosen, unreadable = (
            fields.within(geometry) & ~fields.within(excluded or Polygon()) for fields in (maps.finest, maps.unreadable)
        )
        return self._evidence.predict(chosen, int(unreadable.sum()), "region")

    def without(self, geometry: Geometry) -> Prediction:
        """What the slide is without this region."""
        maps = self.analysis.maps
        return self._evidence.predict(~maps.finest.within(geometry), int((~maps.unreadable.within(geometry)).sum()))

    def similarity(self, geometry: Geometry) -> NDArray[np.float32]:
        """How much each of the finest fields looks like this region, from -1 to 1."""
        chosen = self.analysis.maps.finest.within(geometry)
        if not chosen.any():
            raise GliomaError("This region holds no tissue. Draw it over some.")
        return self._appearance.similarity(chosen)

    def map_classes(self, examples: Mapping[str, Geometry]) -> ClassMap:
        """Give every field the class whose examples it looks most like."""
        maps = self.analysis.maps
        claims = {name: maps.finest.within(geometry) for name, geometry in examples.items()}
        taken = np.zeros(len(maps.finest), bool)
        for name in sorted(claims, key=lambda name: claims[name].sum()):  # Necrosis drawn within tumour is necrosis.
            claims[name] &= ~taken
            taken |= claims[name]
        classes = tuple(name for name, chosen in claims.items() if chosen.any())
        if len(classes) < 2:
            raise GliomaError("A class map needs regions of at least two classes on tissue. Draw and label some.")
        labels = self._appearance.classify([claims[name] for name in classes])
        areas = np.bincount(labels, maps.tissue, len(classes)) * maps.finest.scale.field_um**2 / 1e6
        return ClassMap(maps.finest, classes, labels, dict(zip(classes, areas.tolist(), strict=True)))


def examine(
    slide: Slide,
    model: Model,
    *,
    device: str = "auto",
    precision: str = "auto",
    known_glioma: bool = False,
    progress: Progress = silent,
    preview: Callable[[Maps], None] | None = None,
    focus: Focus | None = None,
) -> Examination:
    """Analyse a slide, and keep what questions need.

    `preview` gets the maps so far, and `focus` gives the position to work outwards from. All three callbacks run in
    the calling thread. Raise `Cancelled` from `progress` to stop; the next call goes on from there.
    """
    tiling = tile(slide, model.layout, progress)
    runner = model.runner(device, "fp32" if precision == "auto" and tiling.needs_fp32 else precision)
    due = 0.0

    def show(blocks: Blocks, done: NDArray[np.bool_]) -> None:
        nonlocal due
        if preview and (start := time.monotonic()) >= due:
            so_far = blocks[done]
            preview(_maps(Evidence(model, so_far), tiling, so_far, with_variance=False))
            due = start + max(_PREVIEW_SECONDS, (time.monotonic() - start) / _PREVIEW_SHARE)

    blocks = embed(slide, tiling, runner, progress, show, focus)
    provenance = Provenance(
        slide_fingerprint=slide.fingerprint,
        slide_size=(slide.width, slide.height),
        spacing=tiling.spacing,
        model_name=model.card.name,
        model_fingerprint=model.fingerprint,
        device=str(runner.device),
        precision=runner.precision,
        versions={name: version(name) for name in ("torch", "timm")} | current_versions(),
    )
    examination = Examination(model, tiling, blocks, provenance)
    if known_glioma:
        examination.analysis = examination.given(Marks(known_glioma=True))
    return examination


def analyze(
    slide: Slide,
    model: Model,
    *,
    device: str = "auto",
    precision: str = "auto",
    known_glioma: bool = False,
    progress: Progress = silent,
) -> Analysis:
    """The model's prediction and maps for a slide."""
    return examine(
        slide, model, device=device, precision=precision, known_glioma=known_glioma, progress=progress
    ).analysis


def _maps(evidence: Evidence, tiling: Tiling, blocks: Blocks, with_variance: bool) -> Maps:
    layout, bags = tiling.layout, evidence.bags
    weights, variance = evidence.attention(with_variance)
    attention = []
    for level in range(len(layout.scales)):
        nodes = bags.levels == level
        attention.append(Attention(tiling.fields(level, bags.cells[nodes]), weights[nodes], variance[nodes]))
    lost = np.zeros((len(blocks), len(layout.levels)), bool)
    lost[:, layout.finest] = blocks["lost"] & tiling.expected[*blocks["cell"].T]
    unreadable = tiling.fields(-1, layout.bags(blocks["cell"], lost).cells)
    return Maps(
        tuple(attention),
        evidence.instances(),
        evidence.unfamiliar * np.uint8(Use.UNFAMILIAR),
        evidence.tissue_shares,
        unreadable,
        tiling.fields(-1, np.empty((0, 2), int)),
    )
