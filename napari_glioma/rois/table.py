"""Regions as rows of a spreadsheet."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from napari_glioma.core.files import atomic_write
from napari_glioma.rois.roi import Roi

Row = Mapping[str, str | float]

_WORDS = ("id", "name", "class", "status", "note", "reason", "shape")


def describe(roi: Roi) -> dict[str, str | float]:
    return dict(
        zip(_WORDS, (roi.id, roi.name, roi.class_name, roi.status, roi.note, roi.reason, roi.kind), strict=True)
    )


def write_table(path: Path, rows: Sequence[Row]) -> None:
    """A CSV file. The byte-order mark makes Excel read it as UTF-8."""
    columns = dict.fromkeys((*_WORDS, *(column for row in rows for column in row)))
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, columns, quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows({column: _inert(value) for column, value in row.items()} for row in rows)


def _inert(value: str | float) -> str | float:
    """A spreadsheet runs text that starts like a formula, even in quotes."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
