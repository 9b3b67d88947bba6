"""The maps as QuPath tiles, which its measurement maps can colour by any of their numbers."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from napari_glioma.core.files import atomic_write
from napari_glioma.export.verdict import verdict
from napari_glioma.maps.colours import UNFAMILIAR, UNREADABLE, class_colours
from napari_glioma.result import Analysis, Prediction
from napari_glioma.rois import destination, geojson
from napari_glioma.rois.geometry import box_corners
from napari_glioma.slide import Slide


def export_maps(
    path: str | Path, slide: Slide, analysis: Analysis, prediction: Prediction | None = None, *, overwrite: bool = False
) -> None:
    """GeoJSON with a tile for each of the finest fields, classed by the first task's likeliest class."""
    path = destination(path, overwrite)
    called = verdict(slide, analysis, prediction).status == "called"
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.writelines(geojson.collection(_tiles(slide, analysis, called)))


def _tiles(slide: Slide, analysis: Analysis, probabilities: bool) -> Iterator[geojson.Json]:
    maps, first = analysis.maps, analysis.tasks[0]
    columns = {"unfamiliar": maps.unfamiliar.astype(np.float32), "uncertainty": maps.attention[-1].variance}
    for attention in maps.attention:
        holder, label = attention.fields.holding(maps.finest), attention.fields.scale.label
        columns[f"attention_rank: {label}"] = np.append(attention.ranks(), np.nan)[holder]
        columns[f"attention: {label}"] = np.append(attention.values(), np.nan)[holder]
    for task in analysis.tasks if probabilities else ():
        for name, values in zip(task.classes, maps.instances[task.name].T, strict=True):
            columns[f"probability: {task.name} {name}"] = np.where(maps.unfamiliar, np.nan, values)

    # The prefix keeps the model's classes apart from a person's.
    classes = [geojson.classification(f"Model: {name}", c) for name, c in class_colours(first.classes).items()]
    classes.append(geojson.classification("Model: unfamiliar", UNFAMILIAR))
    likeliest = np.where(maps.unfamiliar, -1, maps.instances[first.name].argmax(1))
    for box, label_index, row in zip(maps.finest.boxes, likeliest, np.column_stack([*columns.values()]), strict=True):
        numbers = {name: float(f"{v:.4g}") for name, v in zip(columns, row.tolist(), strict=True) if math.isfinite(v)}
        yield _tile(slide, box, classification=classes[label_index], measurements=numbers)
    for box in maps.unreadable.boxes:
        yield _tile(slide, box, classification=geojson.classification("Model: unreadable", UNREADABLE))


def _tile(slide: Slide, box: np.ndarray, **properties: object) -> geojson.Json:
    corners = box_corners(*(box - np.tile(slide.bounds_origin, 2)).round(2).tolist())
    geometry = {"type": "Polygon", "coordinates": [[*corners, corners[0]]]}
    return {"type": "Feature", "geometry": geometry, "properties": {"objectType": "tile", **properties}}
