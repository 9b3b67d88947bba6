"""One printable page about a slide, with everything inside the file."""

import base64
import io
from collections import Counter
from collections.abc import Mapping
from datetime import date
from functools import cache
from pathlib import Path

import jinja2
import numpy as np
import shapely
from PIL import Image

from napari_glioma import __version__
from napari_glioma.core.files import write_text
from napari_glioma.core.wording import ON_THEIR_WORD, percent
from napari_glioma.export.panels import Panels, draw_panels
from napari_glioma.export.verdict import regions_to_show, tissue_in_words
from napari_glioma.export.view import View
from napari_glioma.maps import Gradient
from napari_glioma.result import Analysis, Prediction
from napari_glioma.rois import Annotations, Roi, destination
from napari_glioma.slide import Slide

PICTURED_REGIONS = 30
"""Further regions are listed without a picture."""
_REGION_SIZE = (400, 300)
_LEAST_REGION_UM = 100


def export_report(
    path: str | Path,
    slide: Slide,
    analysis: Analysis | None = None,
    annotations: Annotations | None = None,
    conclusion: str = "",
    *,
    region_calls: Mapping[str, Prediction] | None = None,
    overwrite: bool = False,
) -> None:
    """Write an HTML page about `slide` to `path`, which is replaced only with `overwrite`.

    It holds the `analysis`, the confirmed regions of `annotations` and the pathologist's `conclusion`. A call that was
    reached without the marks in `annotations` is not shown. `region_calls` holds, by region id, what the model makes of
    that region alone.
    """
    path = destination(path, overwrite)
    write_report(path, draw_panels(slide, analysis, annotations), annotations, conclusion, region_calls)


def write_report(
    path: Path,
    panels: Panels,
    annotations: Annotations | None = None,
    conclusion: str = "",
    region_calls: Mapping[str, Prediction] | None = None,
) -> None:
    slide, annotations = panels.view.slide, annotations or Annotations()
    confirmed = [roi for roi in annotations.rois if roi.status == "confirmed"]
    views = [
        View.fitted(slide, roi.geometry.bounds, _REGION_SIZE, margin=0.08, least=_LEAST_REGION_UM)
        for roi in confirmed[:PICTURED_REGIONS]
    ]
    page = _template().render(
        slide=slide,
        analysis=panels.analysis,
        panels=panels,
        conclusion=conclusion.strip(),
        confirmed=confirmed,
        region_calls=regions_to_show(panels.analysis, annotations, region_calls),
        close_ups=[(view, Image.fromarray(view.read())) for view in views],
        colour=annotations.colour,
        statuses=Counter(roi.status for roi in annotations.rois),
        on_their_word=ON_THEIR_WORD,
        today=date.today(),
        version=__version__,
    )
    write_text(path, page.encode(errors="replace").decode())  # A file name need not be Unicode.


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"jpeg": _jpeg, "outline": _outline, "percent": percent, "size": _size}
    environment.filters |= {"stops": _stops, "tissue_in_words": tissue_in_words}
    return environment.get_template("report.html")


def _jpeg(picture: Image.Image) -> str:
    picture.save(encoded := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()


def _stops(gradient: Gradient) -> str:
    return ", ".join(f"rgb({red:.0%} {green:.0%} {blue:.0%})" for red, green, blue, _ in gradient.ramp)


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
