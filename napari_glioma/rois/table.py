"""Regions as rows of a spreadsheet."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from napari_glioma.core.spreadsheet import write_csv
from napari_glioma.rois.roi import Roi

Row = Mapping[str, str | float]

_WORDS = ("id", "name", "class", "status", "note", "reason", "shape")


def text_columns(roi: Roi) -> dict[str, str | float]:
    return dict(
        zip(_WORDS, (roi.id, roi.name, roi.class_name, roi.status, roi.note, roi.reason, roi.kind), strict=True)
    )


def write_table(path: Path, rows: Sequence[Row]) -> None:
    write_csv(path, rows, _WORDS)
