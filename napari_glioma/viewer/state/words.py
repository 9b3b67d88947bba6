"""Results and measurements in plain words."""

from napari_glioma.core.task import Task
from napari_glioma.export.verdict import percent
from napari_glioma.result import Maps, Prediction
from napari_glioma.rois import Roi


def call(task: Task, prediction: Prediction) -> str:
    result = prediction.tasks[task.name]
    if prediction.status != "called" or result.call is None:
        return "No call"
    return f"{task.full_name(result.call)} {percent(result.probabilities[result.call])}"


def size(roi: Roi, spacing: tuple[float, float] | None) -> str:
    if roi.kind == "point":
        return "point"
    if roi.kind == "line":
        length = roi.length_um(spacing)
        return f"{roi.geometry.length:,.0f} px" if length is None else f"{length:,.{0 if length >= 100 else 1}f} µm"
    area = roi.area_mm2(spacing)
    return f"{roi.geometry.area:,.0f} px²" if area is None else f"{area:.{2 if area >= 1 else 4}f} mm²"


def title(roi: Roi) -> str:
    return " · ".join(filter(None, (roi.class_name, roi.name))) or ("Ruler" if roi.kind == "line" else "No class")


def duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def field(maps: Maps, scale: int, head: int | None, task: Task | None, x: float, y: float) -> str:
    """What the model made of the field at this point. Class probabilities are given only with a task."""
    lines = []
    attention = maps.attention[scale]
    if (index := attention.fields.index_at(x, y)) is not None:
        values = attention.values(head)
        rank = int((values > values[index]).sum()) + 1
        lines.append(f"Attention rank {rank:,} of {len(values):,} at {attention.fields.scale.label}")
    if (index := maps.finest.index_at(x, y)) is not None:
        if task:
            pairs = zip(task.classes, maps.instances[task.name][index], strict=True)
            lines.append("   ".join(f"{name} {percent(probability)}" for name, probability in pairs))
        if maps.unfamiliar[index]:
            lines.append("Unfamiliar: this field does not vote")
    return "\n".join(lines)


def answer(task: Task, prediction: Prediction) -> str:
    """In one line: the call with the rest of its differential, or the gist of why there is none."""
    if prediction.status != "called":
        area = prediction.tissue_mm2
        return f"No call ({area:.{1 if area >= 1 else 3}f} mm², {prediction.unfamiliar_fraction:.0%} unfamiliar)"
    others = prediction.tasks[task.name].differential[1:]
    return call(task, prediction) + (f", or {', '.join(others)}" if others else "")
