"""Each map as coloured pixels, one for each field, with its legend."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from napari.utils.colormaps.standardize_color import transform_color
from numpy.typing import NDArray

from napari_glioma.core.task import Task
from napari_glioma.maps import colours
from napari_glioma.result import Attention, ClassMap, Fields, Maps, ranks

FAINT = 0.4
FAINT_NOTE = "Faint fields are unfamiliar, and do not vote."


@dataclass(frozen=True, eq=False)
class Picture:
    title: str
    fields: Fields
    pixels: NDArray[np.uint8]
    """(rows, columns, 4), transparent where there is no field."""
    ramp: tuple[str, colours.Ramp, str] | None = None
    """What its low end means, its colours, and what its high end means."""
    swatches: Mapping[str, str] = field(default_factory=dict)
    note: str = ""


def head_name(head: int | None) -> str:
    return "mean of the heads" if head is None else f"head {head + 1}"


def attention(each: Attention, head: int | None) -> Picture:
    title = f"Attention, {each.fields.scale.label}, {head_name(head)}"
    return _graded(title, each.fields, each.ranks(head), ("least", colours.ATTENTION, "most, by rank"))


def uncertainty(each: Attention) -> Picture:
    title = f"Uncertainty of the attention, {each.fields.scale.label}"
    return _graded(title, each.fields, ranks(each.variance), ("steady", colours.UNCERTAINTY, "unsure, by rank"))


def similarity(maps: Maps, values: NDArray) -> Picture:
    # Squared, so that the lighter half of the ramp goes to the fields that are really alike.
    ramp = ("unlike", colours.SIMILARITY, "alike, by rank")
    return _graded("Likeness to the chosen region", maps.finest, ranks(values) ** 2, ramp)


def predictions(maps: Maps, task: Task, class_name: str | None) -> Picture:
    """The likeliest class of each field, or the probability of one class."""
    probabilities, scale = maps.instances[task.name], maps.finest.scale.label
    ramp, swatches = None, {}
    if class_name is None:
        title = f"Likeliest {task.name} class, {scale}"
        swatches = {task.full_name(name): colour for name, colour in colours.class_colours(task.classes).items()}
        rgba = transform_color(list(colours.class_colours(task.classes).values()))[probabilities.argmax(1)]
    else:
        title = f"Probability of {task.full_name(class_name)}, {scale}"
        ramp = ("0", colours.PROBABILITY, "1")
        rgba = colours.shade(probabilities[:, task.classes.index(class_name)], colours.PROBABILITY)
    rgba[maps.unfamiliar, 3] = FAINT
    note = FAINT_NOTE if maps.unfamiliar.any() else ""
    return Picture(title, maps.finest, _raster(maps.finest, rgba), ramp, swatches, note)


def unfamiliar(maps: Maps) -> Picture:
    meaning = "Unlike the training data: does not vote"
    return _marked("Unfamiliar tissue", maps.finest, maps.unfamiliar, meaning, colours.UNFAMILIAR)


def tissue(maps: Maps) -> Picture:
    return _marked("Tissue mask", maps.finest, maps.tissue, "Tissue that was analysed", colours.TISSUE)


def unreadable(maps: Maps) -> Picture:
    meaning = "Damaged in the file: not analysed"
    return _marked("Unreadable tissue", maps.unreadable, np.ones(len(maps.unreadable)), meaning, colours.UNREADABLE)


def own_classes(class_map: ClassMap, colour_of: Mapping[str, str]) -> Picture:
    palette = [colour_of[name] for name in class_map.classes]
    return Picture(
        "Your classes, spread from your regions",
        class_map.fields,
        _raster(class_map.fields, transform_color(palette)[class_map.labels]),
        swatches={f"{name}: {class_map.areas_mm2[name]:.2f} mm²": colour_of[name] for name in class_map.classes},
    )


def _graded(title: str, fields: Fields, values: NDArray, ramp: tuple[str, colours.Ramp, str]) -> Picture:
    return Picture(title, fields, _raster(fields, colours.shade(values, ramp[1])), ramp)


def _marked(title: str, fields: Fields, strength: NDArray, meaning: str, colour: str) -> Picture:
    rgba = np.repeat(transform_color(colour), len(fields), axis=0)
    rgba[:, 3] = strength
    return Picture(title, fields, _raster(fields, rgba), swatches={meaning: colour})


def _raster(fields: Fields, rgba: NDArray) -> NDArray[np.uint8]:
    pixels = np.zeros((*fields.shape, 4), np.uint8)
    pixels[fields.cells[:, 0], fields.cells[:, 1]] = np.rint(rgba * 255)
    return pixels
