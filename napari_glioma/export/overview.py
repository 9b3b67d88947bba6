"""One picture of an analysis: the H&E, the attention at each scale and each task's classes."""

import math
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from napari_glioma.core.files import atomic_write
from napari_glioma.export.panels import Panel, map_panels, tissue_view
from napari_glioma.export.verdict import percent, verdict
from napari_glioma.export.view import View
from napari_glioma.maps.colours import ATTENTION
from napari_glioma.result import Analysis, Prediction
from napari_glioma.rois import destination
from napari_glioma.slide import Slide

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In pixels. Panels are placed by hand so that each is shown pixel for pixel.
_DPI, _PANEL, _GAP, _HEADER, _TITLE, _LEGEND = 150, 720, 36, 150, 46, 84
_LEGEND_LETTERS = 76
_INK, _FAINT = "#1c2430", "#5b6675"


def export_overview(
    path: str | Path, slide: Slide, analysis: Analysis, prediction: Prediction | None = None, *, overwrite: bool = False
) -> None:
    """Write a PNG."""
    from matplotlib.figure import Figure  # Slow to import, and only needed here.

    path = destination(path, overwrite)
    headline, detail = _caption(analysis, verdict(slide, analysis, prediction))
    view = tissue_view(slide, analysis, _PANEL)
    panels = [Panel("H&E", "", pixels := view.read()), *map_panels(view, pixels, analysis)]
    attention = [panel for panel in panels if panel.is_attention]
    panels = [*(panel for panel in panels if not panel.is_attention), *attention]

    columns, row_height = min(max(len(panels), 2), 3), _TITLE + view.size[1] + _LEGEND
    width, height = _GAP + columns * (_PANEL + _GAP), _HEADER + math.ceil(len(panels) / columns) * row_height
    figure = Figure((width / _DPI, height / _DPI), _DPI)
    figure.text(_GAP / width, 1 - 62 / height, headline, size=17, weight="bold", color=_INK, parse_math=False)
    detail = textwrap.fill(detail, 62 * columns)
    figure.text(_GAP / width, 1 - 82 / height, detail, size=10, color=_FAINT, va="top", parse_math=False)
    for place, panel in enumerate(panels):
        row, column = divmod(place, columns)
        left, bottom = _GAP + column * (_PANEL + _GAP), height - _HEADER - (row + 1) * row_height + _LEGEND
        _draw(figure.add_axes((left / width, bottom / height, _PANEL / width, view.size[1] / height)), panel, view)
    with atomic_write(path) as scratch:
        figure.savefig(scratch, format="png", dpi=_DPI, facecolor="white", pil_kwargs={"compress_level": 1})


def _caption(analysis: Analysis, prediction: Prediction) -> tuple[str, str]:
    if prediction.status != "called":
        return "No call", prediction.reason or ""
    calls = [
        f"{task.full_name(result.call)} ({percent(result.probabilities[result.call])})"
        for task in analysis.tasks
        if (result := prediction.tasks[task.name]).call
    ]
    differential = ", ".join(prediction.tasks[analysis.tasks[0].name].differential)
    tissue = f"{prediction.tissue_mm2:.1f} mm² of tissue, {prediction.unfamiliar_fraction:.0%} of it unfamiliar"
    return "  ·  ".join(calls), f"Differential: {differential}.  {tissue}.  Model: {analysis.provenance.model_name}."


def _draw(axes: "Axes", panel: Panel, view: View) -> None:
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.patches import Patch, Rectangle

    width, height = view.size
    axes.imshow(panel.pixels, extent=(0, width, height, 0), interpolation="nearest", aspect="auto")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_color("#d5dae1")
    axes.set_title(f"{panel.title} {panel.subject}", loc="left", size=10.5, weight="bold", color=_INK, parse_math=False)
    if panel.is_attention:
        ramp = axes.inset_axes((0, -28 / height, 0.5, 14 / height))
        ramp.imshow([range(256)], LinearSegmentedColormap.from_list("attention", ATTENTION), aspect="auto")
        ramp.axis("off")
        for x, words, side in ((0, "least attended", "left"), (1, "most attended", "right")):
            ramp.text(x, -0.5, words, transform=ramp.transAxes, ha=side, va="top", size=8.5, color=_FAINT)
    elif panel.swatches:
        handles = [Patch(color=colour, label=name.replace("$", r"\$")) for name, colour in panel.swatches.items()]
        per_row = max(_LEGEND_LETTERS * len(handles) // sum(len(name) + 5 for name in panel.swatches), 1)
        style = {"frameon": False, "handlelength": 0.9, "handletextpad": 0.4, "columnspacing": 1.2, "borderpad": 0}
        axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(-0.012, 0), ncols=per_row, fontsize=8.5, **style)
    else:
        length, caption = view.scale_bar()
        axes.add_patch(Rectangle((0, height + 18), length, 6, color=_INK, linewidth=0, clip_on=False))
        axes.text(length + 12, height + 22, caption, va="center", size=8.5, color=_INK)
