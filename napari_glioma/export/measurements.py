"""Numbers about regions: their size, and what the model saw in them."""

from collections.abc import Iterable

from napari_glioma.result import Analysis, Prediction
from napari_glioma.rois import Roi


def sizes(roi: Roi, spacing: tuple[float, float] | None) -> dict[str, float]:
    values = {"area_px": roi.geometry.area, "area_mm2": roi.area_mm2(spacing), "length_um": roi.length_um(spacing)}
    return {name: value for name, value in values.items() if value is not None}


def probabilities_alone(call: Prediction) -> dict[str, float]:
    """The model's answer for a region by itself. A withheld one has none."""
    tasks = call.tasks if call.status == "called" else {}
    return {
        f"probability_alone: {task} {name}": round(probability, 5)
        for task, result in tasks.items()
        for name, probability in result.probabilities.items()
    }


def model_measurements(rois: Iterable[Roi], analysis: Analysis, probabilities: bool) -> dict[str, dict[str, float]]:
    """By region id, over the fields that stand for each region. A region off the tissue has none.

    Class probabilities are the mean over its familiar fields, and are left out where those are the minority.
    """
    maps = analysis.maps
    ranks = [attention.ranks() for attention in maps.attention]
    measured = {}
    for roi in rois:
        if not (inside := maps.finest.within(roi.geometry)).any():
            continue
        values = {"fields": inside.sum(), "unfamiliar_fraction": maps.unfamiliar[inside].mean()}
        for attention, rank in zip(maps.attention, ranks, strict=True):
            if (chosen := attention.fields.within(roi.geometry)).any():
                values[f"attention_rank: {attention.fields.scale.label}"] = rank[chosen].mean()
        if probabilities and values["unfamiliar_fraction"] <= 0.5:
            for task in analysis.tasks:
                means = maps.instances[task.name][inside & ~maps.unfamiliar].mean(0)
                values |= {f"mean_probability: {task.name} {c}": p for c, p in zip(task.classes, means, strict=True)}
        measured[roi.id] = {name: round(value.item(), 5) for name, value in values.items()}
    return measured
