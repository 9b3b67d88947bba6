"""An analysis as one .npz file: plain arrays and a JSON header."""

import json
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.files import atomic_write, cache_folder, prune
from napari_glioma.core.record import Record
from napari_glioma.core.scale import Scale
from napari_glioma.core.task import Task
from napari_glioma.result.analysis import Analysis, Provenance
from napari_glioma.result.fields import Fields
from napari_glioma.result.maps import Attention, Maps
from napari_glioma.result.prediction import Prediction

FORMAT_VERSION = 1
_MOST_REMEMBERED_BYTES = 2 * 2**30


class _Grid(Record):
    scale: Scale
    origin: tuple[float, float]
    size: tuple[float, float]
    shape: tuple[int, int]


class _Header(Record):
    format_version: int
    provenance: Provenance
    tasks: tuple[Task, ...]
    prediction: Prediction
    grids: list[_Grid]


def save_analysis(analysis: Analysis, path: Path) -> None:
    maps = analysis.maps
    header = _Header(
        format_version=FORMAT_VERSION,
        provenance=analysis.provenance,
        tasks=analysis.tasks,
        prediction=analysis.prediction,
        grids=[_Grid.model_validate(each.fields, from_attributes=True) for each in maps.attention],
    )
    arrays: dict[str, Any] = {"unfamiliar": maps.unfamiliar, "tissue": maps.tissue, "unreadable": maps.unreadable.cells}
    for i, each in enumerate(maps.attention):
        arrays |= {f"cells_{i}": each.fields.cells, f"attention_{i}": each.weights, f"variance_{i}": each.variance}
    arrays |= {f"instances_{i}": maps.instances[task.name] for i, task in enumerate(analysis.tasks)}
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        np.savez(file, header=header.model_dump_json(), **arrays)


def load_analysis(path: str | Path) -> Analysis:
    try:
        with Path(path).open("rb") as file, np.load(file) as arrays:
            stored = json.loads(arrays["header"].item())
            if stored["format_version"] > FORMAT_VERSION:
                raise GliomaError(f"{path} was written by a newer napari-glioma. Upgrade to open it.")
            header = _Header.model_validate(stored)
            attention = tuple(
                Attention(
                    Fields(**dict(grid), cells=arrays[f"cells_{i}"]), arrays[f"attention_{i}"], arrays[f"variance_{i}"]
                )
                for i, grid in enumerate(header.grids)
            )
            maps = Maps(
                attention=attention,
                instances={task.name: arrays[f"instances_{i}"] for i, task in enumerate(header.tasks)},
                unfamiliar=arrays["unfamiliar"],
                tissue=arrays["tissue"],
                unreadable=Fields(**dict(header.grids[-1]), cells=arrays["unreadable"]),
            )
    except (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, BadZipFile, zlib.error) as error:
        raise GliomaError(f"{path} is not a whole analysis file. Analyse the slide again.") from error
    return Analysis(header.provenance, header.tasks, header.prediction, maps)


def remember(analysis: Analysis) -> None:
    """Keep an analysis as its slide's latest, for `recall`."""
    path = _latest(analysis.provenance.slide_fingerprint)
    save_analysis(analysis, path)
    prune(path.parents[1], _MOST_REMEMBERED_BYTES, keep={path.parent})


def recall(slide_fingerprint: str, spacing: tuple[float, float] | None) -> Analysis | None:
    """A slide's latest analysis, if a whole one was kept and it was made at this µm/px."""
    try:
        analysis = load_analysis(_latest(slide_fingerprint))
    except GliomaError:
        return None
    return analysis if analysis.provenance.spacing == spacing else None


def _latest(slide_fingerprint: str) -> Path:
    return cache_folder() / "results" / slide_fingerprint / "analysis.npz"
