"""From the poolings' log-probabilities to probabilities that can be taken at their word."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax


def tempered(log_probabilities: NDArray, temperature: float) -> NDArray[np.float64]:
    """One task's probabilities, along the last axis."""
    return softmax(log_probabilities.astype(np.float64) / temperature, -1)


def by_task(values: NDArray, class_counts: Sequence[int]) -> list[NDArray]:
    """Split the last axis, which holds the classes of all tasks."""
    return np.split(values, np.cumsum(class_counts)[:-1], -1)
