"""Cross-entropy over several tasks, with labels that are known, partly known or missing."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from napari_glioma.model.graph import Bags
from napari_glioma.model.pooling import Pooling
from napari_glioma.training.cohort import Image


def task_losses(log_probabilities: Tensor, possible: Tensor, class_counts: Sequence[int]) -> Tensor:
    """(rows, tasks): minus the log of the summed probability of the possible classes, so 0 for a missing label."""
    tasks = log_probabilities.masked_fill(~possible, -torch.inf).split(list(class_counts), 1)
    return -torch.stack([task.logsumexp(1) for task in tasks], 1)


def image_weights(images: Sequence[Image], class_counts: Sequence[int], balance: float) -> NDArray[np.float32]:
    """(images, tasks), with a mean of 1. Each patient counts once, and rare classes count for more."""
    counts = Counter(image.patient for image in images)
    shares = np.array([1 / counts[image.patient] for image in images])
    weights = []
    for possible in np.split(np.array([image.possible for image in images]), np.cumsum(class_counts)[:-1], 1):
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
