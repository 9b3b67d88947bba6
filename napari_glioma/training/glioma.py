"""What is known of the glioma labels, beyond their spelling."""

from collections.abc import Iterable

from napari_glioma.core.task import Task
from napari_glioma.training.table import key

SUBTYPE = Task(
    name="subtype",
    classes=("O", "A", "AO", "AA", "GBM"),
    full_names={
        "O": "Oligodendroglioma",
        "A": "Astrocytoma",
        "AO": "Anaplastic oligodendroglioma",
        "AA": "Anaplastic astrocytoma",
        "GBM": "Glioblastoma",
    },
    implies={
        "cell type": {
            "O": "oligodendroglial",
            "A": "astrocytic",
            "AO": "oligodendroglial",
            "AA": "astrocytic",
            "GBM": "astrocytic",
        },
        "grade": {"O": "2", "A": "2", "AO": "3", "AA": "3", "GBM": "4"},
    },
)
MOLECULAR = Task(name="molecular", classes=("IDH-wildtype", "IDH-mutant", "IDH-mutant codeleted"))
KNOWN_TASKS = {task.name: task for task in (SUBTYPE, MOLECULAR)}
ROMAN_GRADES = {"ii": "2", "iii": "3", "iv": "4"}


def task_from_labels(name: str, labels: Iterable[str]) -> Task:
    """A task with the classes that occur: in the glioma order and spelling if all are known, else alphabetical."""
    spellings = {key(label): " ".join(label.split()) for label in sorted(labels, reverse=True)}
    known = KNOWN_TASKS.get(name)
    if known is None or not set(spellings) <= {key(each) for each in known.classes}:
        return Task(name=name, classes=tuple(spellings[each] for each in sorted(spellings)))
    classes = tuple(each for each in known.classes if key(each) in spellings)
    return Task(
        name=name,
        classes=classes,
        full_names={each: known.full_names[each] for each in classes if each in known.full_names},
        implies={aspect: {each: values[each] for each in classes} for aspect, values in known.implies.items()},
    )
