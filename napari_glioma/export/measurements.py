"""Numbers about regions: what the model saw in them."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from napari_glioma.export.verdict import regions_to_show, verdict
from napari_glioma.result import Analysis, Maps, Prediction, Use
from napari_glioma.rois import Annotations
from napari_glioma.slide import Slide


def model_measurements(
    slide: Slide, annotations: Annotations, analysis: Analysis, region_calls: Mapping[str, Prediction] | None = None
) -> dict[str, dict[str, float]]:
    """By region id, what `analysis` holds about the fields that stand for each region. One off the tissue has none.

    Class probabilities are given only on a slide with a call, for a region that mostly votes. `region_calls` holds, by
    region id, what the model makes of that region alone.
    """
    analysis = verdict(slide, analysis, annotations)
    maps, called = analysis.maps, analysis.prediction.status == "called"
    alone = regions_to_show(analysis, annotations, region_calls)
    voting, unfamiliar = maps.voting, maps.unfamiliar
    scales = [(each.fields, each.attended, each.ranks()) for each in maps.attention]
    measured = {}
    for roi in annotations.rois:
        if not (inside := maps.finest.within(roi.geometry)).any():
            continue
        values = {"fields": inside.sum(), "unfamiliar_fraction": unfamiliar[inside].mean()}
        values["voting_fraction"] = voting[inside].mean()
        if maps.attention[-1].attended[inside].any():
            for fields, attended, ranks in scales:
                if (chosen := fields.within(roi.geometry) & attended).any():
                    values[f"attention_rank: {fields.scale.label}"] = ranks[chosen].mean()
        if called and roi.tissue_type in (None, "tumour") and values["voting_fraction"] >= 0.5:
            for task in analysis.tasks:
                means = maps.instances[task.name][inside & voting].mean(0)
                values |= {f"mean_probability: {task.name} {c}": p for c, p in zip(task.classes, means, strict=True)}
        numbers = {name: value.item() for name, value in values.items()}
        if (density := cellularity(maps, inside)) is not None:
            numbers["nuclei_per_mm2"] = round(density)
        if roi.id in alone and alone[roi.id].status == "called":
            for name, result in alone[roi.id].tasks.items():
                numbers |= {f"probability_alone: {name} {c}": p for c, p in result.probabilities.items()}
        if analysis.prediction.known_glioma:
            numbers["known_glioma"] = 1
        measured[roi.id] = {name: round(value, 5) for name, value in numbers.items()}
    return measured


def cellularity(maps: Maps, chosen: NDArray[np.bool_]) -> float | None:
    """Nuclei per mm² of tissue in the chosen fields, other than those that are too blurred to count in."""
    chosen = chosen & (maps.use != Use.OUT_OF_FOCUS)
    tissue_mm2 = maps.tissue[chosen].sum() * maps.finest.scale.field_um**2 / 1e6
    return float(maps.nuclei[chosen].sum() / tissue_mm2) if maps.nuclei is not None and tissue_mm2 else None
