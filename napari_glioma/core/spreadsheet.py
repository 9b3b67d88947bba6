"""CSV files in which users' text stays text."""

import codecs
import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from napari_glioma.core.files import write_bytes


def write_csv(path: Path, rows: Sequence[Mapping[str, object]], first_columns: Sequence[str] = ()) -> None:
    write_bytes(path, csv_bytes(rows, first_columns))


def csv_bytes(rows: Sequence[Mapping[str, object]], first_columns: Sequence[str] = ()) -> bytes:
    """A table of `rows`, with `first_columns` and then any other that occurs."""
    columns = list(dict.fromkeys((*first_columns, *(column for row in rows for column in row))))
    lines: list[Sequence[object]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    return _encoded(map(_inert, line) for line in lines)


def is_untouched_csv(path: Path, first_columns: Sequence[str]) -> bool:
    """Whether `write_csv` wrote this file with those `first_columns`. Any other program quotes its cells otherwise."""
    header = _encoded([first_columns]).rstrip()
    try:
        with path.open("rb") as file:
            if file.read(len(header)) != header:
                return False
            data = header + file.read()
        lines = list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), quoting=csv.QUOTE_NONNUMERIC))
    except (OSError, ValueError, csv.Error):
        return False
    return len(set(map(len, lines))) == 1 and data == _encoded(lines)


def _encoded(lines: Iterable[Iterable[object]]) -> bytes:
    """The byte-order mark makes Excel read it as UTF-8. A file's name need not be Unicode."""
    csv.writer(text := io.StringIO(newline=""), quoting=csv.QUOTE_NONNUMERIC).writerows(lines)
    return codecs.BOM_UTF8 + text.getvalue().encode(errors="backslashreplace")


def _inert(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, even in quotes."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
