"""The maps painted over the tissue, for the overview picture and the report."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from napari_glioma.export.view import View, extent
from napari_glioma.maps.colours import ATTENTION, UNFAMILIAR, UNREADABLE, class_colours, shade
from napari_glioma.result import Analysis
from napari_glioma.slide import Slide

_OPACITY = 0.8


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    subject: str
    """The scale or the task."""
    pixels: NDArray[np.uint8]
    is_attention: bool = False
    """Whether its legend is the attention ramp."""
    swatches: dict[str, str] = field(default_factory=dict)


def tissue_view(slide: Slide, analysis: Analysis | None, width: int, *also: tuple[float, ...]) -> View:
    """The analysed tissue and any further boxes, or else the whole slide, in a frame that is neither tall nor flat."""
    slide.build_overview()
    box = np.array([0, 0, slide.width, slide.height])
    if analysis and len(analysis.maps.finest):
        boxes = np.vstack([analysis.maps.finest.boxes, analysis.maps.unreadable.boxes, *also])
        box = np.hstack([boxes[:, :2].min(0), boxes[:, 2:].max(0)]).clip(0, np.tile(box[2:], 2))
    across, down = extent(slide, box)
    return View.fitted(slide, box, (width, round(width * np.clip(down / max(across, 1), 0.45, 0.8))), margin=0.02)


def map_panels(view: View, pixels: NDArray[np.uint8], analysis: Analysis) -> list[Panel]:
    """Attention at each scale, then each task's likeliest classes, over `pixels` of the view turned grey."""
    maps, grey = analysis.maps, Image.fromarray(pixels).convert("L").convert("RGB")
    if not len(maps.finest) + len(maps.unreadable):
        return []
    ramp = 255 * shade(np.linspace(0, 1, 256), ATTENTION)[:, :3]
    off_tissue = np.isnan(view.spread(maps.finest, 0))
    panels = []
    for attention in maps.attention:
        places = np.where(off_tissue, np.nan, view.spread(attention.fields, attention.ranks() * 255))
        panels.append(Panel("Attention at", attention.fields.scale.label, _paint(grey, places, ramp), True))
    for task in analysis.tasks:
        colours = [*class_colours(task.classes).values(), UNFAMILIAR, UNREADABLE]
        likeliest = np.where(maps.unfamiliar, len(colours) - 2, maps.instances[task.name].argmax(1))
        places = np.fmax(view.spread(maps.finest, likeliest), view.spread(maps.unreadable, len(colours) - 1))
        palette = np.array([list(bytes.fromhex(colour[1:])) for colour in colours])
        names = [*task.classes, "unfamiliar", *(["unreadable"] if len(maps.unreadable) else [])]
        swatches = dict(zip(names, colours, strict=False))
        panels.append(Panel("Class map:", task.name, _paint(grey, places, palette), swatches=swatches))
    return panels


def _paint(grey: Image.Image, places: NDArray[np.float32], palette: NDArray) -> NDArray[np.uint8]:
    """Tint each pixel with the palette's colour at its place, if it has one."""
    tint = Image.fromarray(palette.round().astype(np.uint8).take(np.nan_to_num(places).astype(int), 0))
    opacity = Image.fromarray(~np.isnan(places) * np.uint8(255 * _OPACITY))
    return np.asarray(Image.composite(tint, grey, opacity))
