"""Exports of the regions, with their measurements."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import shapely

from napari_glioma.export.measurements import model_measurements, sizes
from napari_glioma.result import Analysis, Prediction
from napari_glioma.rois import FORMATS, Annotations, destination, read_annotations, write_annotations
from napari_glioma.rois.table import describe, write_table
from napari_glioma.slide import Slide

EXPORT_FORMATS = (*FORMATS, "csv")


def export_regions(
    path: str | Path,
    slide: Slide | None,
    annotations: Annotations,
    analysis: Analysis | None = None,
    *,
    region_calls: Mapping[str, Prediction] | None = None,
    format: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write one of `EXPORT_FORMATS`, by default the extension's. GeoJSON and CSV carry measurements."""
    path = destination(path, overwrite)
    spacing, origin = (slide.spacing, slide.bounds_origin) if slide else (None, (0, 0))
    measured = {roi.id: sizes(roi, spacing) for roi in annotations.rois}
    if slide and analysis:
        for key, values in model_measurements(slide, annotations, analysis, region_calls).items():
            measured[key] |= values
    if (format or path.suffix.lower().removeprefix(".")) == "csv":
        centres = {roi.id: roi.geometry.centroid for roi in annotations.rois}
        places = {key: {"x_px": round(centre.x, 2), "y_px": round(centre.y, 2)} for key, centre in centres.items()}
        write_table(path, [{**describe(roi), **places[roi.id], **measured[roi.id]} for roi in annotations.rois])
    else:
        write_annotations(
            path, annotations, format, origin=origin, spacing=spacing, measurements=measured, overwrite=overwrite
        )


def convert(
    source: str | Path,
    target: str | Path,
    slide: Slide | None = None,
    *,
    format: str | None = None,
    overwrite: bool = False,
) -> Annotations:
    """Write an annotation file in another format, and return what it held. The slide gives the offset and the areas."""
    destination(target, overwrite)
    annotations = read_annotations(source, slide.bounds_origin if slide else (0, 0))
    export_regions(target, slide, annotations, format=format, overwrite=overwrite)
    if slide:
        extent = shapely.box(0, 0, slide.width, slide.height)
        if astray := sum(extent.disjoint(roi.geometry) for roi in annotations.rois):
            warning = f"Regions lie wholly outside the slide, so they may be another's ({astray:,} in this file)."
            return replace(annotations, warnings=(*annotations.warnings, warning))
    return annotations
