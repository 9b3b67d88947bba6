"""Many slides to results and reports, here or on a Dask cluster."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from napari_glioma.analysis import analyze
from napari_glioma.core.errors import GliomaError, explain
from napari_glioma.core.files import write_text
from napari_glioma.core.progress import Progress, silent
from napari_glioma.core.spreadsheet import write_csv
from napari_glioma.export import export_overview, export_report
from napari_glioma.inference.cluster import on_cluster
from napari_glioma.inference.devices import choose_device
from napari_glioma.model import Model, load_model
from napari_glioma.result import Prediction, remember, save_analysis
from napari_glioma.slide import Slide, find_slides, open_slide

RESULT, MAPS, OVERVIEW, REPORT = "result.json", "maps.npz", "overview.png", "report.html"
SUMMARY = "summary.csv"
_COLUMNS = ("slide", "status", "reason", "tissue_mm2", "unfamiliar_fraction", "folder")

Outcome = dict[str, Any]
"""What `analyze --json` prints for a slide."""


@dataclass(frozen=True)
class Settings:
    out: Path
    model: Path | None = None
    precision: str = "auto"
    mpp: float | None = None


def analyse_slides(
    paths: Sequence[str],
    settings: Settings,
    device: str = "auto",
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Iterator[Outcome]:
    """One outcome for each slide, and for each slide in each folder. A slide that is done already is not done again."""
    model = load_model(settings.model)
    if not scheduler:
        choose_device(device)  # A wrong device is one error, not one for every slide.
    slides = list(dict.fromkeys(slide for path in paths for slide in _slides_in(path)))
    _write_summary(settings.out, [])
    failures = []
    try:
        if scheduler:
            outcomes = _on_cluster(slides, model, settings, device, scheduler, progress)
        else:
            outcomes = (_attempt(slide, slide, model, settings, device, progress) for slide in slides)
        for outcome in outcomes:
            if outcome["status"] == "failed":
                failures.append(outcome)
            yield outcome
    finally:
        _write_summary(settings.out, failures)


def _slides_in(path: str) -> list[str]:
    """An earlier run's pictures are not slides. A folder without any slide stands for itself, and fails so."""
    found = find_slides(path) if Path(path).is_dir() else []
    return [str(each) for each in found if not (each.name == OVERVIEW and each.with_name(MAPS).exists())] or [path]


def _on_cluster(
    slides: list[str], model: Model, settings: Settings, device: str, scheduler: str, progress: Progress
) -> Iterator[Outcome]:
    absolute = replace(settings, out=settings.out.absolute(), model=settings.model and settings.model.absolute())
    work = partial(_on_worker, settings=absolute, fingerprint=model.fingerprint)
    jobs = [(slide, str(Path(slide).absolute())) for slide in slides]
    for done, (index, outcome) in enumerate(on_cluster(scheduler, work, jobs, device), 1):
        progress("Analysing on the cluster", done, len(slides))
        yield _failed(slides[index], outcome) if isinstance(outcome, Exception) else outcome


def _on_worker(job: tuple[str, str], device: str, settings: Settings, fingerprint: str) -> Outcome:
    return _attempt(*job, _worker_model(settings.model, fingerprint), settings, device, silent)


@lru_cache(maxsize=1)
def _worker_model(folder: Path | None, fingerprint: str) -> Model:
    model = load_model(folder)
    if model.fingerprint != fingerprint:
        raise GliomaError("A worker has another model than this computer. Install the same napari-glioma on both.")
    return model


def _attempt(given: str, path: str, model: Model, settings: Settings, device: str, progress: Progress) -> Outcome:
    try:
        with open_slide(path, settings.mpp) as slide:
            folder = settings.out / _folder_name(slide, model, settings.precision)
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / ".lock"):  # A worker that was given up for dead may still be at it.
                outcome = _finished(folder) or _analyse(given, slide, model, settings, device, folder, progress)
            return outcome | {"slide": given, "folder": str(folder)}
    except Exception as error:  # Whatever stops one slide must not stop the others.
        return _failed(given, error)


def _analyse(
    given: str, slide: Slide, model: Model, settings: Settings, device: str, folder: Path, progress: Progress
) -> Outcome:
    def named(stage: str, done: int, total: int) -> None:
        progress(f"{slide.name}: {stage.lower()}", done, total)

    analysis = analyze(slide, model, device=device, precision=settings.precision, progress=named)
    save_analysis(analysis, folder / MAPS)
    export_overview(folder / OVERVIEW, slide, analysis, overwrite=True)
    export_report(folder / REPORT, slide, analysis, overwrite=True)
    outcome = {"format_version": 1, "slide": given, **analysis.prediction.model_dump(mode="json")}
    outcome["provenance"] = analysis.provenance.model_dump(mode="json")
    write_text(folder / RESULT, json.dumps(outcome, indent=1) + "\n")
    with suppress(GliomaError):  # The viewer's copy is a convenience.
        remember(analysis)
    return outcome


def _folder_name(slide: Slide, model: Model, precision: str) -> str:
    """Whatever decides the result is in the name, so that no result ever replaces a different one."""
    work = json.dumps([slide.fingerprint, slide.require_spacing(), model.fingerprint, precision])
    stem = re.sub(r"[^\w-]+", "_", Path(slide.name).stem)[:48]
    return f"{stem}-{hashlib.sha256(work.encode()).hexdigest()[:12]}"


def _finished(folder: Path) -> Outcome | None:
    """The result is written last, and every file appears whole or not at all."""
    try:
        outcome = json.loads((folder / RESULT).read_bytes())
        Prediction.model_validate({field: outcome[field] for field in Prediction.model_fields})
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return outcome if all((folder / name).exists() for name in (MAPS, OVERVIEW, REPORT)) else None


def _failed(slide: str, error: Exception) -> Outcome:
    return {
        "slide": slide,
        "status": "failed",
        "reason": explain(error),
        "tissue_mm2": None,
        "unfamiliar_fraction": None,
        "tasks": {},
    }


def _write_summary(out: Path, failures: Sequence[Outcome]) -> None:
    """Every result in the folder, from this run or an earlier one, and this run's failures."""
    finished = [each | {"folder": folder.name} for folder in sorted(out.glob("*")) if (each := _finished(folder))]
    rows = []
    for outcome in (*finished, *failures):
        row = {column: outcome.get(column) for column in _COLUMNS} | {
            "model": outcome.get("provenance", {}).get("model_name")
        }
        for name, task in outcome["tasks"].items() if outcome["status"] == "called" else ():
            row |= {name: task["call"], **task["implies"], f"{name} differential": "; ".join(task["differential"])}
            row |= {f"{name} {each}": round(value, 4) for each, value in task["probabilities"].items()}
        rows.append(row)
    write_csv(out / SUMMARY, rows, _COLUMNS)
