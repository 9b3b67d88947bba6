"""Arithmetic that works on numpy arrays and on torch tensors.

The poolings are written once, in these terms. Training gives them tensors, for the gradients. Analysis gives them numpy
arrays, and so does not wait for torch to be imported.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy import sparse

Array = Any
"""A numpy array or a torch tensor."""


def namespace(values: Array) -> Any:
    """The functions of the array API standard, for arrays of this kind."""
    if isinstance(values, np.ndarray):
        return np
    from array_api_compat import array_namespace

    return array_namespace(values)


def log_softmax(values: Array, axis: int) -> Array:
    if not isinstance(values, np.ndarray):
        return values.log_softmax(axis)
    # numpy reduces quickly only along long runs, so the other axes go innermost when this one is short.
    along = 0 if values.shape[axis] < 64 else -1
    moved = np.ascontiguousarray(np.moveaxis(values, axis, along))
    shifted = moved - moved.max(along, keepdims=True)
    return np.moveaxis(shifted - np.log(np.exp(shifted).sum(along, keepdims=True)), along, axis)


def softmax(values: Array, axis: int) -> Array:
    return namespace(values).exp(log_softmax(values, axis))


def sparse_product(matrix: "sparse.csr_array", values: Array) -> Array:
    if isinstance(values, np.ndarray):
        return matrix @ values
    from napari_glioma.model.gradients import SparseProduct

    return SparseProduct.apply(matrix, values)


def order_statistics(values: Array, places: NDArray[np.intp]) -> Array:
    """The values that would be at these `places` if the last axis were sorted."""
    if isinstance(values, np.ndarray):
        return np.take_along_axis(np.sort(values), places, -1)
    # numpy sorts many times as fast as torch, and the gradient needs only to know which values were taken.
    taken = np.take_along_axis(np.argsort(values.detach().numpy()), places, -1)
    return values.gather(-1, namespace(values).asarray(taken))


def by_task(values: Array, class_counts: Sequence[int]) -> list[Array]:
    """Split the last axis, which holds the classes of all tasks."""
    ends = np.cumsum(class_counts).tolist()
    return [values[..., end - count : end] for count, end in zip(class_counts, ends, strict=True)]
