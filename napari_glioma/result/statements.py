"""A call in a pathologist's words."""

from collections.abc import Sequence

from napari_glioma.core.task import Task


def headline(task: Task, differential: Sequence[str]) -> str:
    """The narrowest statement that covers every class of the differential."""
    if len(differential) == 1 or not {"cell type", "grade"} <= task.implies.keys():
        return " or ".join(map(task.full_name, differential))
    cell_types, grades = (sorted({task.implies[key][name] for name in differential}) for key in ("cell type", "grade"))
    span = f"grade {' or '.join(grades)}" if len(grades) < 3 else f"grade {grades[0]} to {grades[-1]}"
    if len(cell_types) == 1:
        return f"{cell_types[0].capitalize()}, {span}"
    if len(grades) == 1:
        return f"Diffuse glioma, {span}"
    return "Diffuse glioma, type uncertain" if "4" in grades else "Lower-grade diffuse glioma"


def conflict(cell_type: str | None, molecular: str | None) -> str | None:
    """A diffuse glioma is oligodendroglial exactly if it has lost 1p and 19q, so other pairs cannot both be right."""
    if cell_type is None or molecular is None or not molecular.startswith("IDH-"):
        return None
    if (cell_type == "oligodendroglial") == molecular.endswith("codeleted"):
        return None
    return f"The two answers conflict: the likeliest subtype is {cell_type}, but the likeliest group is {molecular}."
