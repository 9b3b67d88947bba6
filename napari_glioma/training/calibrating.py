"""Temperatures and cuts, from what models said of patients whom they had not seen."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from napari_glioma.analysis.blocks import finest_fields, tissue_fields
from napari_glioma.analysis.threads import one_core
from napari_glioma.model import Model
from napari_glioma.model.calibration import by_task, tempered
from napari_glioma.training.cohort import Image
from napari_glioma.training.fitting import collate
from napari_glioma.training.recipe import Recipe
from napari_glioma.training.views import AUGMENTED_BLOCKS, View

_PRIOR = 2.0
"""Pulls the log of the temperature towards 0, so that a few easy patients cannot make a model sure of everything."""


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """What an uncalibrated model makes of each view of an image that it has not seen."""

    image: Image
    log_probabilities: NDArray[np.float32]
    """(views, classes)"""
    distances: NDArray[np.float64]
    """(views,): the familiarity cut below which the view would be withheld."""


@one_core()
@torch.inference_mode()
def rehearse(model: Model, image: Image, views: Sequence[View]) -> Rehearsal:
    rng = np.random.default_rng(0)
    samples = [view.sample(AUGMENTED_BLOCKS, rng) for view in views]
    features, bags = collate(samples, model.layout)
    pooled = model.heads.pool(model.heads.embed(features, bags.levels), bags)
    distances = model.familiarity.distances(*finest_fields(np.concatenate(samples)))
    by_view = np.split(distances, np.cumsum([tissue_fields(sample).sum() for sample in samples])[:-1])
    level = 1 - model.card.withholding.most_unfamiliar
    return Rehearsal(
        image,
        torch.stack(list(pooled.values())).mean(0).numpy(),
        np.array([np.quantile(each, level) for each in by_view]),
    )


def calibrated(model: Model, rehearsals: Sequence[Rehearsal], recipe: Recipe) -> Model:
    """Every view counts, so the result holds off the grid, beside glass and under another stain too."""
    counts = model.card.class_counts
    log_probabilities = by_task(np.concatenate([each.log_probabilities for each in rehearsals]), counts)
    possible = by_task(np.array([each.image.possible for each in rehearsals for _ in each.distances]), counts)
    cases = np.array([(each.image.patient, str(view)) for each in rehearsals for view in range(len(each.distances))])
    tasks, temperatures = [], {}
    for task, logs, classes in zip(model.card.tasks, log_probabilities, possible, strict=True):
        known = classes.sum(1) == 1
        temperatures[task.name], cut = _fit_task(logs[known], classes[known].argmax(1), cases[known], recipe.coverage)
        tasks.append(task.model_copy(update={"differential_cut": cut}))
    familiarity = copy.deepcopy(model.familiarity)
    familiarity.cut.fill_(np.quantile(np.concatenate([each.distances for each in rehearsals]), 1 - recipe.withheld))
    card = model.card.model_copy(update={"tasks": tuple(tasks), "temperatures": temperatures})
    return Model(card, model.encoder, model.heads, familiarity)


def conformal_cut(probabilities: NDArray[np.float64], truth: NDArray[np.intp], patients: int, coverage: float) -> float:
    """The highest cut at which a new patient's differential holds the truth that often. The call is always in it."""
    misses = math.floor((1 - coverage) * (patients + 1) + 1e-9)
    if not misses:
        return 0.0
    scores = np.where(probabilities.argmax(1) == truth, 1, probabilities[np.arange(len(truth)), truth])
    return float(np.sort(scores)[(misses - 1) * len(scores) // patients])


def _fit_task(logs: NDArray, truth: NDArray[np.intp], cases: NDArray[np.str_], coverage: float) -> tuple[float, float]:
    """A case is one patient in one view, and its probabilities are the mean over their images."""
    if not len(truth):
        return 1.0, 0.0
    _, first, case = np.unique(cases, axis=0, return_index=True, return_inverse=True)
    truth, patients = truth[first], len(set(cases[:, 0]))

    def means(temperature: float) -> NDArray[np.float64]:
        return pd.DataFrame(tempered(logs, temperature)).groupby(case).mean().to_numpy()

    def loss(log_temperature: float) -> float:
        true = means(math.exp(log_temperature))[np.arange(len(truth)), truth]
        return -patients * np.log(true + 1e-12).mean() + _PRIOR * log_temperature**2

    temperature = math.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded").x)
    return temperature, conformal_cut(means(temperature), truth, patients, coverage)
