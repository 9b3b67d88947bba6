"""Annotation files, whatever their dialect."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.files import write_text
from napari_glioma.rois import asap, geojson, imagescope, markup
from napari_glioma.rois.annotations import Annotations
from napari_glioma.rois.importing import reading
from napari_glioma.rois.limits import read_bounded

FORMATS = ("geojson", "asap", "imagescope")
_BY_EXTENSION = {".geojson": "geojson", ".json": "geojson", ".xml": "asap"}
ANNOTATION_EXTENSIONS = (".geojson", ".json", ".xml", ".annotations")

_BEFORE_THE_FIRST_SIGN = b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"


def read_annotations(path: str | Path, origin: tuple[int, int] = (0, 0)) -> Annotations:
    """Read any of the dialects, told apart by content. `origin` is the slide's `bounds_origin`."""
    try:
        if not (data := read_bounded(Path(path))).strip():
            raise GliomaError("it is empty")
        if not data.lstrip(_BEFORE_THE_FIRST_SIGN).startswith(b"<"):
            annotations = geojson.read(data)
            with reading("a position"):
                return _shifted(annotations, *origin)
        root = markup.parse(data)
        if root.tag == asap.ROOT:
            return asap.read(root)
        if root.tag == imagescope.ROOT:
            return imagescope.read(root)
        raise GliomaError(f"its root <{root.tag[:30]}> is not that of ASAP, ImageScope or HALO")
    except OSError as error:
        raise GliomaError(f"Could not read {path}: {error.strerror or error}. Check the path.") from error
    except GliomaError as error:
        raise GliomaError(
            f"Nothing was imported from {path}: {error}. Export it again as QuPath GeoJSON, ASAP or ImageScope XML."
        ) from error


def write_annotations(
    path: str | Path,
    annotations: Annotations,
    format: str | None = None,
    *,
    origin: tuple[int, int] = (0, 0),
    spacing: tuple[float, float] | None = None,
    measurements: Mapping[str, Mapping[str, float]] | None = None,
    overwrite: bool = False,
) -> None:
    """Write one of `FORMATS`, by default the extension's. Only GeoJSON holds `measurements`, which are by region id."""
    path = destination(path, overwrite)
    match format or _BY_EXTENSION.get(path.suffix.lower()):
        case "geojson":
            text = geojson.write(_shifted(annotations, -origin[0], -origin[1]), measurements or {})
        case "asap":
            text = asap.write(annotations)
        case "imagescope":
            text = imagescope.write(annotations, spacing[0] if spacing else None)
        case _:
            raise GliomaError(
                f"{format or path.name!r} names no annotation format. "
                f"End the name in .geojson or .xml, or choose from {', '.join(FORMATS)}."
            )
    write_text(path, text)


def destination(path: str | Path, overwrite: bool) -> Path:
    """Where an export goes, once it is clear that it replaces nothing unasked."""
    path = Path(path)
    if not overwrite and os.path.lexists(path):
        raise GliomaError(f"{path} already exists. Choose another name, or ask for it to be overwritten.")
    return path


def _shifted(annotations: Annotations, x: float, y: float) -> Annotations:
    """QuPath crops a slide to its scanned bounds, and counts from their corner. The XML formats do not."""
    if not x and not y:
        return annotations
    rois = tuple(replace(roi, vertices=np.add(roi.vertices, (x, y)).tolist()) for roi in annotations.rois)
    return replace(annotations, rois=rois)
