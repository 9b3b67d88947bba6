"""CSV files in which users' text stays text."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from napari_glioma.core.files import atomic_write


def write_csv(path: Path, rows: Sequence[Mapping[str, object]], first_columns: Sequence[str] = ()) -> None:
    """The byte-order mark makes Excel read it as UTF-8."""
    columns = list(dict.fromkeys((*first_columns, *(column for row in rows for column in row))))
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        lines: list[Sequence[object]] = [columns, *([row.get(column) for column in columns] for row in rows)]
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, line) for line in lines)


def _inert(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, even in quotes."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
