"""One printable page about a slide, with everything inside the file."""

import base64
import io
from collections import Counter
from collections.abc import Mapping
from datetime import date
from importlib.metadata import version
from pathlib import Path

import jinja2
import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image

from napari_glioma.core.files import write_text
from napari_glioma.export.panels import map_panels, tissue_view
from napari_glioma.export.verdict import percent, verdict
from napari_glioma.export.view import View
from napari_glioma.maps.colours import ATTENTION
from napari_glioma.result import Analysis, Prediction
from napari_glioma.rois import Annotations, Roi, destination
from napari_glioma.slide import Slide

PICTURED_REGIONS = 30
"""Further regions are listed without a picture."""
_OVERVIEW_WIDTH = 720
_REGION_SIZE = (400, 300)
_LEAST_REGION_UM = 100


def export_report(
    path: str | Path,
    slide: Slide,
    analysis: Analysis | None = None,
    annotations: Annotations | None = None,
    conclusion: str = "",
    prediction: Prediction | None = None,
    *,
    region_calls: Mapping[str, Prediction] | None = None,
    overwrite: bool = False,
) -> None:
    """Write an HTML page. Where regions are marked as artefact, pass the `prediction` without them, or get no call.

    `region_calls` holds, by region id, what the model makes of that region alone.
    """
    path, annotations = destination(path, overwrite), annotations or Annotations()
    confirmed = [roi for roi in annotations.rois if roi.status == "confirmed"]
    prediction = verdict(slide, analysis, prediction, annotations) if analysis else None
    view = tissue_view(slide, analysis, _OVERVIEW_WIDTH, *(roi.geometry.bounds for roi in confirmed))
    pixels = view.read()

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"jpeg": _jpeg, "outline": _outline, "percent": percent, "size": _size}
    page = environment.get_template("report.html").render(
        slide=slide,
        analysis=analysis,
        prediction=prediction,
        conclusion=conclusion.strip(),
        view=view,
        pixels=pixels,
        panels=map_panels(view, pixels, analysis) if analysis else [],
        ramp=", ".join(f"rgb({red:.0%} {green:.0%} {blue:.0%})" for red, green, blue, _ in ATTENTION),
        confirmed=confirmed,
        region_calls=(region_calls or {}) if analysis else {},
        close_ups=[
            View.fitted(slide, roi.geometry.bounds, _REGION_SIZE, margin=0.08, least=_LEAST_REGION_UM)
            for roi in confirmed[:PICTURED_REGIONS]
        ],
        colour=annotations.colour,
        artefacts=sum(roi.is_artefact for roi in confirmed),
        statuses=Counter(roi.status for roi in annotations.rois),
        today=date.today(),
        version=version("napari-glioma"),
    )
    write_text(path, page.encode(errors="replace").decode())  # A file name need not be Unicode.


def _jpeg(pixels: NDArray[np.uint8]) -> str:
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()


def _outline(roi: Roi, view: View) -> str:
    """An SVG path in the view's pixels. A point is a small ring."""
    shape = view.place(roi.geometry)
    if not shape.length:
        shape = shape.buffer(view.size[0] / 80)
    lines = shapely.get_parts((shape.boundary if shape.area else shape).simplify(0.3))
    return " ".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in line.coords) for line in lines)


def _size(roi: Roi, spacing: tuple[float, float] | None) -> str:
    if area := roi.area_mm2(spacing):
        return f"{np.format_float_positional(area, 3, fractional=False, trim='-')} mm²"
    return f"{length:,.0f} µm" if (length := roi.length_um(spacing)) else ""
