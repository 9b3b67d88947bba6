"""What a cohort table means: images, their patients and sites, and what is known of each task."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.task import Task
from napari_glioma.slide import MAX_MPP, MIN_MPP, open_slide, typed_mpp
from napari_glioma.training.glioma import KNOWN_TASKS, ROMAN_GRADES, task_from_labels
from napari_glioma.training.table import Row, key, read_table

UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "unknown", "-", "?"}
_MOST_CLASSES = 64


@dataclass(frozen=True, eq=False)
class Image:
    path: Path
    mpp: float | None
    """From the table, which overrides the file."""
    spacing: tuple[float, float]
    fingerprint: str
    patient: str
    site: str
    fold: str
    possible: NDArray[np.bool_]
    """(classes of all tasks,): one class of a task if its label is known, several if partly, all if not."""
    row: Row


@dataclass(frozen=True, eq=False)
class Cohort:
    tasks: tuple[Task, ...]
    images: tuple[Image, ...]


def read_cohort(path: Path, columns: Sequence[str] = (), tasks: Sequence[Task] = ()) -> Cohort:
    """For training on the label `columns`, or for scoring a model's `tasks`. Every fault is reported at once."""
    rows = read_table(path)
    if not rows:
        raise GliomaError(f"{path} has no rows under its header.")
    tasks = tuple(tasks or _tasks(path, rows, [key(column) for column in columns]))
    problems = _identity_problems(rows)
    labels = _patient_labels(rows, tasks, problems)
    images, first_rows = [], dict[str, int]()
    for number, row in rows.items():
        try:
            image = _image(path.parent, row, labels[number])
        except GliomaError as error:
            problems.append(f"Row {number}: {error}")
            continue
        if (first := first_rows.setdefault(image.fingerprint, number)) != number:
            problems.append(f"Row {number}: its slide has the same content as that of row {first}. Keep one.")
        images.append(image)
    if problems:
        raise GliomaError("\n".join([f"{path} needs mending:", *problems]))
    return Cohort(tasks, tuple(images))


def _tasks(path: Path, rows: dict[int, Row], columns: list[str]) -> list[Task]:
    header = list(next(iter(rows.values())))
    columns = columns or [name for name in KNOWN_TASKS if name in header]
    if missing := [column for column in columns or ["subtype"] if column not in header]:
        raise GliomaError(f"{path} has no column {missing[0]}. Name the labels with --task, from: {', '.join(header)}.")
    tasks = []
    for column in dict.fromkeys(columns):
        labels = {row[column] for row in rows.values() if key(row[column]) not in UNKNOWN}
        if not 2 <= (count := len({key(label) for label in labels})) <= _MOST_CLASSES:
            raise GliomaError(f"Column {column} of {path} has {count} classes, and a task needs 2 to {_MOST_CLASSES}.")
        tasks.append(task_from_labels(column, labels))
    # A grade with a head of its own could contradict the subtype, so it is learnt and called through the subtype.
    implied = {aspect for task in tasks for aspect in task.implies}
    return [task for task in tasks if task.name not in implied]


def _identity_problems(rows: dict[int, Row]) -> list[str]:
    """Whatever could let one patient or site fall on both sides of a split."""
    problems = []
    used = [
        column
        for column in ("patient", "site", "fold")
        if column == "patient" or any(r.get(column) for r in rows.values())
    ]
    first: dict[tuple[str, ...], int] = {}
    for number, row in rows.items():
        if empty := [column for column in used if not row[column]]:
            problems.append(f"Row {number}: the {empty[0]} is empty.")
            continue
        for place, column in enumerate(used):
            other = first.setdefault((column, key(row[column]).lstrip("0")), number)
            if key(rows[other][column]) != key(row[column]):
                problems.append(
                    f"Row {number}: {column} {row[column]} differs from {rows[other][column]} in row {other} only by "
                    "leading zeros. Spell them alike, or clearly apart."
                )
            elif place + 1 < len(used) and key(rows[other][group := used[place + 1]]) != key(row[group]):
                problems.append(
                    f"Row {number}: {column} {row[column]} is in {group} {row[group]}, "
                    f"but in {group} {rows[other][group]} in row {other}."
                )
    return problems


def _patient_labels(rows: dict[int, Row], tasks: Sequence[Task], problems: list[str]) -> dict[int, NDArray[np.bool_]]:
    """A label belongs to the patient, so one row's label serves all of their images."""
    possible: dict[str, list[NDArray[np.bool_]]] = defaultdict(lambda: [np.ones(len(t.classes), bool) for t in tasks])
    patients = {number: key(row["patient"]) or f"Row {number}" for number, row in rows.items()}
    said: dict[tuple[str, str], list[str]] = defaultdict(list)
    for number, row in rows.items():
        patient = patients[number]
        for task, classes in zip(tasks, possible[patient], strict=True):
            label = key(row.get(task.name, ""))
            if label not in UNKNOWN | {key(each) for each in task.classes}:
                problems.append(f"Row {number}: {task.name} {row[task.name]} is none of {', '.join(task.classes)}.")
                continue
            for column, values in {task.name: {each: each for each in task.classes}, **task.implies}.items():
                value = key(row.get(column, ""))
                value = ROMAN_GRADES.get(value, value) if column == "grade" else value
                allowed = np.array([key(values[each]) == value for each in task.classes])
                if not allowed.any():
                    continue
                if not (classes & allowed).any():
                    problems.append(
                        f"Row {number}: {column} {row[column]} of patient {row['patient']} conflicts with "
                        f"{' and '.join(said[patient, task.name][:2])}."
                    )
                    continue
                classes &= allowed
                said[patient, task.name].append(f"{column} {row[column]} in row {number}")
    return {number: np.concatenate(possible[patient]) for number, patient in patients.items()}


def _image(folder: Path, row: Row, possible: NDArray[np.bool_]) -> Image:
    if not row["slide"]:
        raise GliomaError("the slide is empty.")
    path, mpp = (folder / row["slide"].replace("\\", "/")).absolute(), _mpp(row.get("mpp", ""))
    with open_slide(path, mpp) as slide:
        if slide.spacing is None:
            raise GliomaError(f"{slide.name} states no plausible µm/px. Give it in a column called mpp.")
        if not slide.is_brightfield:
            raise GliomaError(f"{slide.name} is not a colour brightfield image.")
        patient, site, fold = (key(row.get(column, "")) for column in ("patient", "site", "fold"))
        return Image(path, mpp, slide.spacing, slide.fingerprint, patient, site, fold, possible, row)


def _mpp(text: str) -> float | None:
    if key(text) in UNKNOWN:
        return None
    if (mpp := typed_mpp(text)) is None:
        raise GliomaError(f"mpp {text} is not a number from {MIN_MPP:g} to {MAX_MPP:g}.")
    return mpp
