"""GeoJSON, read as QuPath and others write it and written as QuPath demands."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from napari_glioma.core.errors import GliomaError
from napari_glioma.rois import labels
from napari_glioma.rois.annotations import Annotations
from napari_glioma.rois.geometry import box_corners, is_upright_box, snap
from napari_glioma.rois.importing import Importer, reading
from napari_glioma.rois.limits import MAX_NESTING, too_many
from napari_glioma.rois.roi import Roi

Json = dict[str, Any]

_DESCRIPTION = "ANNOTATION_DESCRIPTION"  # The metadata that QuPath shows as an annotation's description.
_UNDERSTOOD = {
    *("objectType", "object_type", "isLocked", "isMissing", "color", "childObjects", "children"),
    *("name", "classification", "metadata", "measurements", "note", "description"),
}


def read(data: bytes) -> Annotations:
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise GliomaError(f"it is not whole JSON or XML ({error.msg}, line {error.lineno})") from error
    except RecursionError as error:
        raise too_many("levels of nesting", MAX_NESTING) from error
    except ValueError as error:
        raise GliomaError("it is not JSON or XML in Unicode") from error
    importer = Importer()
    with reading("the list of features"):
        features = list(_features(document, 0))
    importer.count(len(features))
    for number, feature in enumerate(features, 1):
        with reading(f"feature {number}"):
            _read_feature(feature, importer)
    return importer.finish()


def write(annotations: Annotations, measurements: Mapping[str, Mapping[str, float]]) -> str:
    """`measurements` are by region id."""
    features = (_annotation(roi, annotations.colour(roi), measurements.get(roi.id)) for roi in annotations.rois)
    return "".join(collection(features))


def collection(features: Iterable[Json]) -> Iterator[str]:
    """The text of a FeatureCollection, a feature at a time."""
    yield '{"type": "FeatureCollection", "format_version": 1, "features": ['
    for place, feature in enumerate(features):
        yield (",\n" if place else "\n") + json.dumps(feature, ensure_ascii=False, allow_nan=False)
    yield "\n]}\n"


def classification(name: str, colour: str) -> Json:
    return {"name": name, "color": list(bytes.fromhex(colour[1:]))}


def _annotation(roi: Roi, colour: str, measurements: Mapping[str, float] | None) -> Json:
    geometry = shapely.geometry.mapping(snap(roi.geometry))
    # QuPath rebuilds an ellipse from its upright bounding box, which would be wrong for a rotated one.
    if roi.kind == "ellipse" and is_upright_box(roi.vertices) and geometry["type"] == "Polygon":
        geometry["isEllipse"] = True
    properties = {
        "objectType": "annotation",
        "name": roi.name,
        "classification": labels.label(roi) and classification(labels.label(roi), colour),
        "measurements": measurements,
        "metadata": labels.extras(roi) | ({"note": roi.note, _DESCRIPTION: roi.note} if roi.note else {}),
    }
    properties = {key: value for key, value in properties.items() if value}
    return {"type": "Feature", "id": roi.id, "geometry": geometry, "properties": properties}


def _features(node: Any, depth: int) -> Iterator[Json]:
    """Every feature in a collection, a bare list, a bare geometry or QuPath's tree of objects."""
    if depth > MAX_NESTING:
        raise too_many("levels of nesting", MAX_NESTING)
    if isinstance(node, list):
        for each in node:
            yield from _features(each, depth + 1)
    elif not isinstance(node, dict) or not node.keys() & {"features", "geometry", "geometries", "coordinates"}:
        raise GliomaError("there is something that is not GeoJSON")
    elif "features" in node:
        yield from _features(node["features"], depth + 1)
    elif "geometry" not in node:
        yield {"geometry": node}
    else:
        yield node
        properties = node.get("properties") or {}
        yield from _features(properties.get("childObjects") or properties.get("children") or [], depth + 1)


def _read_feature(feature: Json, importer: Importer) -> None:
    properties = feature.get("properties") or {}
    metadata = {key: _text(value) for key, value in (properties.get("metadata") or {}).items()}
    notes = (metadata.get(_DESCRIPTION), metadata.get("note"), properties.get("note"), properties.get("description"))
    text = {"name": _text(properties.get("name")), "note": _text(next(filter(None, notes), None))}
    shown, colour = _classification(properties.get("classification"))
    shapes = list(_shapes(feature["geometry"], importer, 0))
    for roi in shapes:
        importer.add(labels.restore(replace(roi, **text), shown, metadata), feature.get("id"), colour)  # type: ignore[arg-type]

    if not shapes:
        importer.warn("Objects without a shape are left out")
    if feature.get("nucleusGeometry"):
        importer.warn("Cells come in without the outline of their nucleus")
    if properties.get("measurements") and "status" not in metadata:
        importer.warn("Objects come in without their measurements")
    if properties.keys() - _UNDERSTOOD or metadata.keys() - {*labels.EXTRAS, "note", _DESCRIPTION}:
        importer.warn("Objects come in without properties other than name, class and note")


def _shapes(geometry: Json | None, importer: Importer, depth: int) -> Iterator[Roi]:
    if depth > MAX_NESTING:
        raise too_many("levels of nesting", MAX_NESTING)
    if not geometry:
        return
    if any((geometry.get("plane") or {}).get(axis) for axis in "zt"):
        importer.warn("Objects of other focal planes or times are put on this one")
    kind = geometry["type"].strip().lower()
    if kind == "geometrycollection":
        importer.count(len(geometry["geometries"]))
        for each in geometry["geometries"]:
            yield from _shapes(each, importer, depth + 1)
        return
    if not (coordinates := geometry["coordinates"]):
        return
    parts = coordinates if kind.startswith("multi") else [coordinates]
    match kind.removeprefix("multi"):
        case "point":
            yield Roi.from_shape("point", importer.vertices(parts))
        case "linestring":
            importer.count(len(parts) - 1)
            yield from (Roi.from_shape("line", importer.vertices(part)) for part in parts if part)
        case "polygon":
            polygons = [[importer.vertices(ring) for ring in part] for part in parts if part]
            area = importer.area(polygons)
            if area.is_empty:
                yield Roi.from_shape("polygon", np.vstack([rings[0] for rings in polygons]))
            elif geometry.get("isEllipse") is True:
                yield Roi("ellipse", box_corners(*area.bounds))
            else:
                yield Roi.from_geometry(area)
        case _:
            raise GliomaError(f"{geometry['type'][:30]!r} is not a GeoJSON geometry")


def _classification(value: Any) -> tuple[str, str | None]:
    if not isinstance(value, dict):
        return _text(value), None
    names = [_text(name) for name in value.get("names") or [value.get("name")]]
    parent = value.get("parentClass")
    while parent:  # How QuPath wrote derived classes before 0.4.
        names.insert(0, _text(parent.get("name")))
        parent = parent.get("parentClass")
    colour = None
    match value.get("color", value.get("colorRGB")):
        case int(packed):
            colour = f"#{packed & 0xFFFFFF:06x}"
        case [int(red), int(green), int(blue), *_]:
            colour = f"#{red:02x}{green:02x}{blue:02x}"
    return ": ".join(filter(None, names)), colour


def _text(value: object) -> str:
    """Half of a surrogate pair is legal in JSON, but cannot be saved."""
    return "" if value is None else str(value).encode(errors="replace").decode()
