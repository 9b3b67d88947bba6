"""What the Digital Slide Archive puts in a GeoJSON feature's properties."""

import math
import re
from typing import Any

import numpy as np

from napari_glioma.rois.geometry import box_corners, moved
from napari_glioma.rois.importing import Importer
from napari_glioma.rois.roi import Roi

PROPERTIES = {
    *("type", "id", "label", "group", "annotation", "lineColor", "lineWidth", "fillColor"),
    *("radius", "width", "height", "rotation", "normal"),
}


def is_dsa(properties: dict[str, Any]) -> bool:
    """Other programs use "label" and "group" too, for a cell's number."""
    return (
        "lineColor" in properties
        or isinstance(properties.get("label"), dict)
        or isinstance(properties.get("group"), str)
    )


def words(properties: dict[str, Any]) -> tuple[object, object]:
    """The name and the class. The class is the group or, without one, the label."""
    label = properties.get("label")
    label = label.get("value") if isinstance(label, dict) else label
    group = properties.get("group") or label
    return (None if label == group else label), group


def colour(properties: dict[str, Any]) -> str | None:
    text = str(properties.get("lineColor", "")).lower()
    if channels := re.match(r"rgba?\(\s*(\d{1,3}),\s*(\d{1,3}),\s*(\d{1,3})", text):
        return "#" + "".join(f"{int(channel):02x}" for channel in channels.groups())
    return text[:7] or None


def boxed_shape(geometry: dict[str, Any] | None, properties: dict[str, Any], importer: Importer) -> Roi | None:
    """A circle, an ellipse or a rectangle, which it writes as a box, and the wrong box if that is rotated."""
    kind = properties.get("type")
    if kind not in ("circle", "ellipse", "rectangle") or not geometry or geometry["type"] != "Polygon":
        return None
    if len(rings := geometry["coordinates"]) != 1 or len(rings[0]) != 5:
        return None
    corners: Any = importer.vertices(rings[0][:4])
    if angle := properties.get("rotation") if {"width", "height"} <= properties.keys() else 0:
        half_x, half_y, cos, sin = properties["width"] / 2, properties["height"] / 2, math.cos(angle), math.sin(angle)
        x, y = np.mean(corners, 0).tolist()
        corners = moved(box_corners(-half_x, -half_y, half_x, half_y), (cos, -sin, sin, cos, x, y))
    elif kind == "rectangle":
        return None
    return Roi("rectangle" if kind == "rectangle" else "ellipse", corners)
