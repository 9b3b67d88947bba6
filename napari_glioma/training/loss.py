"""Cross-entropy over several tasks, with labels that are known, partly known or missing."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from napari_glioma.model.calibration import by_task
from napari_glioma.model.graph import Bags
from napari_glioma.model.pooling import AttentionPooling, InstancePooling, Pooling
from napari_glioma.training.cohort import Image
from napari_glioma.training.recipe import Recipe


def task_losses(log_probabilities: Tensor, possible: Tensor, class_counts: Sequence[int]) -> Tensor:
    """(rows, tasks): minus the log of the summed probability of the possible classes, so 0 for a missing label."""
    tasks = log_probabilities.masked_fill(~possible, -torch.inf).split(list(class_counts), 1)
    return -torch.stack([task.logsumexp(1) for task in tasks], 1)


def image_weights(images: Sequence[Image], class_counts: Sequence[int], balance: float) -> NDArray[np.float32]:
    """(images, tasks), with a mean of 1. Each patient counts once, and rare classes count for more."""
    counts = Counter(image.patient for image in images)
    shares = np.array([1 / counts[image.patient] for image in images])
    weights = []
    for possible in by_task(np.array([image.possible for image in images]), class_counts):
        labelled = possible.sum(1) == 1
        rarity = (shares[labelled] @ possible[labelled] + 1) ** -balance
        weight = shares * (possible @ rarity) / possible.sum(1)
        weights.append(weight / weight.mean())
    return np.stack(weights, 1).astype(np.float32)


def pooling_loss(pooling: Pooling, embedded: Tensor, bags: Bags, possible: Tensor, weights: Tensor) -> Tensor:
    total = embedded.new_zeros(())
    for log_probabilities, bag in pooling.lessons(embedded, bags):
        rows = slice(None) if bag is None else bag
        total = (
            total + (task_losses(log_probabilities, possible[rows], pooling.class_counts) * weights[rows]).sum(1).mean()
        )
    return total


def class_precision(images: Sequence[Image], class_counts: Sequence[int]) -> Tensor:
    """(classes, classes): the inverse of a prior under which classes that go together in patients get similar weights.

    It is how tasks share what they learn: oligodendroglioma borrows from 1p/19q codeletion, and so on.
    """
    labels = by_task(np.array([image.possible for image in images], float), class_counts)
    shares = np.hstack([task / task.sum(1, keepdims=True) for task in labels])
    standard = (shares - shares.mean(0)) / (shares.std(0) + 1e-6)
    correlation = standard.T @ standard / len(images)
    return torch.from_numpy(np.linalg.inv(0.25 * np.eye(len(correlation)) + 0.5 * correlation @ correlation)).float()


def weight_penalty(pooling: Pooling, precision: Tensor, recipe: Recipe) -> Tensor:
    """On what reads the features. On the rest it would flatten attention and undo the quantile layer's start."""
    weights = pooling.classifier.weight.unflatten(0, (-1, pooling.classes))
    penalty = (weights * (precision @ weights)).sum()
    if isinstance(pooling, AttentionPooling):
        penalty = penalty + pooling.w1.weight.square().sum()
    return penalty * (recipe.instance_decay if isinstance(pooling, InstancePooling) else recipe.weight_decay) / 2
