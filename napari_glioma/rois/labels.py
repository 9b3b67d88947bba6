"""How a region's status, class and exact shape travel through formats that have no place for them.

The status is part of the label, as in "Suggested: Tumour", so that every other program shows it. The rest goes in
extra fields, which are believed only while the label and the outline beside them still agree with them: another
program may have edited those and left the extras as they were.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from napari_glioma.rois.geometry import alike
from napari_glioma.rois.roi import Roi

_PREFIXES = {"Suggested": "suggested", "Rejected": "rejected"}
EXTRAS = ("status", "class", "reason", "made_by", "shape", "box")


def label(roi: Roi) -> str:
    """The class to show. QuPath refuses one with a line break, or with nothing between two colons."""
    parts = [roi.status.capitalize() if roi.status != "confirmed" else "", *roi.class_name.split(":")]
    return ": ".join(words for part in parts if (words := " ".join(part.split())))


def extras(roi: Roi) -> dict[str, str]:
    fields = {"status": roi.status, "class": roi.class_name, "reason": roi.reason}
    if roi.by_model or roi.reason:
        fields["made_by"] = "model" if roi.by_model else "person"
    if roi.kind in ("rectangle", "ellipse"):
        fields |= {"shape": roi.kind, "box": " ".join(str(value) for vertex in roi.vertices for value in vertex)}
    return {key: value for key, value in fields.items() if value}


def restore(roi: Roi, shown: str, extras: Mapping[str, str], no_class: str = "") -> Roi:
    """Give a region what its label and extras say. `no_class` is the format's label for a region without one."""
    shown = shown.strip() or no_class
    prefix, _, rest = shown.partition(":")
    if status := _PREFIXES.get(prefix.strip().capitalize()):
        roi = replace(roi, status=status, class_name=rest.strip())  # type: ignore[arg-type]
    elif shown != no_class:
        roi = replace(roi, class_name=shown)
    if "status" not in extras:
        return roi
    reason = extras.get("reason", "")  # In format version 1, only the model's regions had one.
    roi = replace(roi, reason=reason, by_model=extras.get("made_by", reason and "model") == "model")
    with suppress(ValueError):
        exact = replace(roi, status=extras["status"], class_name=extras.get("class", ""))  # type: ignore[arg-type]
        if (label(exact) or no_class) == shown:
            roi = exact
    with suppress(ValueError, KeyError):
        exact = Roi.from_shape(extras["shape"], np.array(extras["box"].split(), float).reshape(4, 2))
        if alike(exact.geometry, roi.geometry):
            roi = replace(roi, kind=exact.kind, vertices=exact.vertices)
    return roi
