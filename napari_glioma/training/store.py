"""Fill the cache with a cohort's views, here or on a cluster."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from napari_glioma.analysis.cache import MOST_BYTES
from napari_glioma.analysis.threads import in_threads
from napari_glioma.core.errors import GliomaError
from napari_glioma.core.files import cache_folder, prune
from napari_glioma.core.progress import Progress, silent
from napari_glioma.inference.cluster import on_cluster
from napari_glioma.inference.devices import choose_device, choose_precision
from napari_glioma.model.encoder import Encoder, pretrained_encoder
from napari_glioma.model.graph import Layout
from napari_glioma.model.runner import Runner
from napari_glioma.training.cohort import Image
from napari_glioma.training.recipe import Recipe
from napari_glioma.training.views import View, views_of, write_views

_REGION_BYTES = 2**22
"""Smaller files have too few blocks to share among threads, so the threads take an image each."""


@dataclass(frozen=True)
class Compute:
    device: str = "auto"
    precision: str = "auto"
    scheduler: str | None = None
    progress: Progress = silent

    def runner(self, encoder: Encoder) -> Runner:
        device = choose_device(self.device)
        return Runner(encoder, device, choose_precision(device, self.precision))


def encode_cohort(
    images: Sequence[Image],
    count: int,
    layout: Layout,
    encoder: Encoder,
    compute: Compute,
    recipe: Recipe | None = None,
) -> list[list[View]]:
    """Each image's views that hold tissue, the plain one first. A cluster needs the `recipe` that names the encoder."""
    root = cache_folder().absolute() / "cohorts"
    views = [views_of(image, count, layout, encoder, compute.precision, root) for image in images]
    missing = [(image, each) for image, each in zip(images, views, strict=True) if not all(v.is_whole() for v in each)]
    if missing:
        prune(root, MOST_BYTES, keep={each[0].path.parent for each in views})
    outcomes: Iterator[Exception | None]
    if compute.scheduler and recipe:
        work = partial(_on_worker, layout=layout, recipe=recipe.model_dump_json(), precision=compute.precision)
        outcomes = (outcome for _, outcome in on_cluster(compute.scheduler, work, missing, compute.device))
    else:
        outcomes = _here(missing, layout, compute.runner(encoder))
    problems = []
    for done, outcome in enumerate(outcomes, len(images) - len(missing) + 1):
        problems += [str(outcome)] if outcome else []
        compute.progress("Encoding the cohort", done, len(images))
    if not problems and not all(view.is_whole() for each in views for view in each):
        problems = [f"The workers' features did not arrive in {root}. Set NAPARI_GLIOMA_CACHE to a folder they share."]
    problems = problems or [
        f"No H&E-stained tissue was found in {image.path}. Leave it out."
        for image, each in zip(images, views, strict=True)
        if not each[0].count
    ]
    if problems:
        raise GliomaError("\n".join(problems))
    for each in views:
        os.utime(each[0].path.parent)
    return [[view for view in each if view.count] for each in views]


def _here(jobs: Sequence[tuple[Image, list[View]]], layout: Layout, runner: Runner) -> Iterator[Exception | None]:
    small = [job for job in jobs if _is_region(job[0].path)]
    yield from in_threads(lambda job: _write(job, layout, runner, threaded=False), small, runner.threads)
    yield from (_write(job, layout, runner, threaded=True) for job in jobs if not _is_region(job[0].path))


def _is_region(path: Path) -> bool:
    return path.is_file() and path.stat().st_size < _REGION_BYTES


def _write(job: tuple[Image, list[View]], layout: Layout, runner: Runner, threaded: bool) -> Exception | None:
    try:
        write_views(*job, layout, runner, partial(in_threads, threads=runner.threads) if threaded else map)
    except GliomaError as error:
        return error
    return None


def _on_worker(
    job: tuple[Image, list[View]], device: str, layout: Layout, recipe: str, precision: str
) -> Exception | None:
    return _write(job, layout, _worker_runner(recipe, device, precision), threaded=True)


@lru_cache(maxsize=1)
def _worker_runner(recipe_json: str, device: str, precision: str) -> Runner:
    recipe = Recipe.model_validate_json(recipe_json)
    return Compute(device, precision).runner(pretrained_encoder(recipe.encoder, recipe.stages, recipe.input))
