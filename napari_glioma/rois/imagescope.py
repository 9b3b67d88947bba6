"""Aperio ImageScope's XML, and HALO's, which has the same layout."""

from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import shapely
from numpy.typing import NDArray

from napari_glioma.core.errors import GliomaError
from napari_glioma.rois import labels, markup
from napari_glioma.rois.annotations import Annotations
from napari_glioma.rois.geometry import box_corners, is_upright_box, snap
from napari_glioma.rois.importing import Importer, reading
from napari_glioma.rois.roi import Roi

ROOT = "Annotations"
_NO_CLASS = "Unclassified"
_NOTE_COLUMN = "1"

# ImageScope numbers its types. HALO names them, and so do scripts, in a GeoShape that then outranks the number.
_KINDS = {
    **dict.fromkeys(("0", "polygon", "area"), "polygon"),
    **dict.fromkeys(("1", "rectangle"), "rectangle"),
    **dict.fromkeys(("2", "ellipse"), "ellipse"),
    **dict.fromkeys(("3", "4", "arrow", "ruler", "line", "polyline"), "line"),
    **dict.fromkeys(("5", "pin", "point", "points"), "point"),
}


def read(root: Element) -> Annotations:
    importer = Importer()
    layers = list(root.iter("Annotation"))
    importer.count(sum(len(markup.pieces_by_region(layer.iter("Region"))) for layer in layers))
    for number, layer in enumerate(layers, 1):
        if layer.find("Regions") is None and len(layer.findall("*/*")):
            raise GliomaError(f"layer {number} has no regions in the form that ImageScope or HALO writes")
        name = _layer_name(layer) or (f"Layer {number}" if len(layers) > 1 else "")
        _read_layer(layer, number, name, importer)
    return importer.finish()


def write(annotations: Annotations, mpp: float | None) -> str:
    root = Element(ROOT, {"MicronsPerPixel": f"{mpp:.6f}"} if mpp else {})
    layers: dict[str, Element] = {}
    for roi in annotations.rois:
        if (name := labels.label(roi) or _NO_CLASS) not in layers:
            layers[name] = _new_layer(root, name, annotations.colour(roi))
        for kind, vertices, is_hole in _pieces(roi):
            number = str(len(layers[name]))
            attributes = {"Id": number, "DisplayId": number, **kind, "Text": roi.name, "NegativeROA": str(int(is_hole))}
            region = SubElement(layers[name], "Region", attributes | {"roi": roi.id, **labels.extras(roi)})
            columns = SubElement(region, "Attributes")
            if roi.note:
                SubElement(columns, "Attribute", Name=_NOTE_COLUMN, Id="0", Value=roi.note)
            listed = SubElement(region, "Vertices")
            for vertex in vertices:
                SubElement(listed, "Vertex", markup.position(vertex), Z="0")
    return markup.serialise(root)


def _new_layer(root: Element, name: str, colour: str) -> Element:
    line_colour = str(int.from_bytes(bytes.fromhex(colour[1:]), "little"))
    layer = SubElement(
        root, "Annotation", Id=str(len(root) + 1), Name=name, Type="4", LineColor=line_colour, Visible="1"
    )
    SubElement(layer, "Attributes")
    regions = SubElement(layer, "Regions")
    headers = SubElement(regions, "RegionAttributeHeaders")
    SubElement(headers, "AttributeHeader", Id=_NOTE_COLUMN, Name="Description", ColumnWidth="-1")
    return regions


def _pieces(roi: Roi) -> Iterator[tuple[dict[str, str], NDArray[np.float64], bool]]:
    """Each piece's type, its vertices, and whether it is a hole."""
    geometry = snap(roi.geometry)
    vertices = shapely.get_coordinates(geometry)
    match shapely.get_dimensions(geometry):
        case 0:
            yield from (({"Type": "5"}, vertex[None], False) for vertex in vertices)
        case 1:
            yield {"Type": "4"} if len(vertices) == 2 else {"Type": "0", "GeoShape": "Polyline"}, vertices, False
        case _ if roi.kind == "rectangle" and is_upright_box(vertices[:-1]):
            yield {"Type": "1"}, np.array(box_corners(*geometry.bounds)), False
        case _ if roi.kind == "ellipse" and is_upright_box(roi.vertices):
            yield {"Type": "2"}, np.reshape(geometry.bounds, (2, 2)), False
        case _:
            for part in shapely.get_parts(geometry):
                for place, ring in enumerate(shapely.get_rings(part)):
                    yield {"Type": "0"}, shapely.get_coordinates(ring), place > 0


def _layer_name(layer: Element) -> str:
    """People name a layer, or fill in its description, or add an attribute that is named for the class."""
    columns = layer.findall("Attributes/Attribute")
    names = [*(each.get("Value") for each in columns), *(each.get("Name") for each in columns)]
    return layer.get("Name", "").strip() or next((name for name in names if name and name != "Description"), "")


def _layer_colour(layer: Element) -> str | None:
    """Windows packs red into the lowest byte."""
    packed = layer.get("LineColor", "").strip()
    return "#" + int(packed).to_bytes(4, "little")[:3].hex() if packed.isdecimal() and len(packed) < 10 else None


def _read_layer(layer: Element, number: int, name: str, importer: Importer) -> None:
    outlines: dict[Element, Roi] = {}
    holes: dict[Element, Roi] = {}
    for place, region in enumerate(layer.iter("Region"), 1):
        with reading(f"region {place} of layer {number}"):
            if (shape := _shape(region, importer)) is None:
                importer.warn("Regions without vertices are left out")
            elif region.get("NegativeROA", "").strip().lower() in ("1", "true"):
                holes[region] = shape
            else:
                outlines[region] = shape

    cutter = _Cutter(holes, importer)
    for first, *others in markup.pieces_by_region(outlines):
        roi = outlines[first]
        parts = [cutter.cut(outlines[piece].geometry, first.get("roi")) for piece in (first, *others)]
        if roi.kind == "point":
            roi = Roi.from_shape("point", shapely.get_coordinates(parts))
        elif others or parts[0] is not roi.geometry:
            importer.will_combine(parts)
            roi = Roi.from_geometry(shapely.union_all(parts))
        roi = labels.restore(_with_text(roi, first), name, first.attrib, _NO_CLASS)
        importer.add(roi, first.get("roi"), _layer_colour(layer))
    for region, shape in cutter.unused.items():
        importer.warn("Negative regions that cut no other region come in without a class")
        importer.add(_with_text(shape, region))


class _Cutter:
    """A layer's negative regions. Each cuts what it overlaps, but not an island inside it; ours cut only their own."""

    def __init__(self, holes: dict[Element, Roi], importer: Importer) -> None:
        self.unused = dict(holes)
        self._regions = list(holes)
        self._tree = shapely.STRtree([hole.geometry for hole in holes.values()])
        self._importer = importer

    def cut(self, area: shapely.Geometry, owner: str | None) -> shapely.Geometry:
        cutting = []
        for index in self._tree.query(area, "intersects") if area.area else ():
            region, hole = self._regions[index], self._tree.geometries[index]
            if region.get("roi") in (None, owner) and not hole.covers(area):
                self.unused.pop(region, None)
                cutting.append(hole)
        if not cutting:
            return area
        self._importer.will_combine([area, *cutting])
        return area - shapely.union_all(cutting) or area


def _with_text(roi: Roi, region: Element) -> Roi:
    notes = [each.get("Value") for each in region.iter("Attribute")] + [c.get("Body") for c in region.iter("Comment")]
    return replace(roi, name=region.get("Text", ""), note="\n".join(filter(None, notes)))


def _shape(region: Element, importer: Importer) -> Roi | None:
    vertices = markup.read_vertices([*region.iter("Vertex"), *region.iter("V")], importer)
    if not len(vertices):
        return None
    given = (region.get("GeoShape") or region.get("Type", "0")).strip().lower()
    if (kind := _KINDS.get(given)) is None:
        importer.warn("Regions of an unknown type come in as polygons")
    if kind in ("point", "line"):
        return Roi.from_shape(kind, vertices)
    if kind and (kind, len(vertices)) in (("rectangle", 2), ("ellipse", 2), ("ellipse", 4)):
        return Roi.from_shape(kind, box_corners(*vertices.min(0), *vertices.max(0)))
    area = importer.area([[vertices]])
    return Roi.from_shape("polygon", vertices) if area.is_empty else Roi.from_geometry(area)
