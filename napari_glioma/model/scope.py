"""Whether a field is diffuse glioma at all. Two checks cover each other's blind side.

A classifier knows the other tissues that it was shown, and passes much that it was not. Familiarity, the distance from
the gliomas of training, catches the strange, and passes much that only resembles them.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from napari_glioma.model.card import Context
from napari_glioma.model.pooling import Shapes

_CONTEXT_FIELDS = 2.0
"""The Gaussian sigma of a field's surroundings. One field alone holds too few cells to tell tumours apart."""

Values = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Scope:
    """Both checks read the `surroundings` of fields."""

    mean: Values
    whitening: Values
    glass_effect: Values
    cut: Values
    """A field further away than this is unfamiliar."""
    kind_weights: Values
    """(features, kinds): a linear classifier of the kinds of tissue in training. Other tissue is too varied for one."""
    kind_biases: Values
    kind_is_glioma: Values
    """(kinds,): 1 or 0."""
    least_score: Values
    """A field whose glioma score is lower is not glioma."""

    @staticmethod
    def shapes(features: int, kinds: int) -> Shapes:
        return {
            "mean": (features,),
            "whitening": (features, features),
            "kind_weights": (features, kinds),
            **dict.fromkeys(("kind_biases", "kind_is_glioma"), (kinds,)),
            **dict.fromkeys(("glass_effect", "cut", "least_score"), ()),
        }

    def distances(self, context: Values, glass: Values) -> Values:
        """(n,): the log of the mean squared Mahalanobis distance, less what the glass nearby accounts for."""
        white = (context - self.mean) @ self.whitening
        return np.log(np.maximum(np.vecdot(white, white) / white.shape[1], 1e-6)) - glass * self.glass_effect

    def glioma_scores(self, context: Values) -> Values:
        """(n,): the log of the odds of the glioma kinds against the others."""
        logits = ((context - self.mean) @ self.kind_weights + self.kind_biases).T
        glioma = self.kind_is_glioma > 0
        odds = np.exp(logits - logits.max(0), dtype=np.float64)
        return np.log((odds[glioma].sum(0) + 1e-300) / (odds[~glioma].sum(0) + 1e-300)).astype(np.float32)


def without_classifier(features: int) -> dict[str, Values]:
    """The part of a `Scope` that was shown no other tissue: glioma is the only kind, and so everything passes."""
    return {
        "kind_weights": np.zeros((features, 1), np.float32),
        "kind_biases": np.zeros(1, np.float32),
        "kind_is_glioma": np.ones(1, np.float32),
        "least_score": np.zeros((), np.float32),
    }


def surroundings(
    cells: NDArray[np.integer], features: NDArray, shares: NDArray, tissue: NDArray[np.bool_], context: Context
) -> Iterator[tuple[Values, Values]]:
    """For each tissue field: the mean features of the tissue around it (n, features), and the share of glass (n,).

    Blocks come in reading order, and are answered a row at a time, which bounds memory. Each has its row and column
    in `cells`, and for its finest fields the features (blocks, fields, features), the share that is tissue
    (blocks, fields), and whether they count (blocks, fields).
    """
    side = math.isqrt(tissue.shape[1])
    kernels = {step: _kernel(side, step) for step in ((0, -1, 1) if context.crosses_blocks else (0,))}
    reach = np.sum(list(kernels.values()), (0, 2))
    rows = {row: np.flatnonzero(cells[:, 0] == row) for row in np.unique(cells[:, 0]).tolist()}

    def blurred(row: int, values_of: Callable[[int], Values], down: int, across: int) -> Values:
        """One direction of the Gaussian. `values_of` gives a row's values, with that direction last but one."""
        total = kernels[0] @ values_of(row)
        for step in kernels:
            if step and (other := row + step * down) in rows:
                wanted = cells[rows[row], 1] + step * across
                _, here, there = np.intersect1d(wanted, cells[rows[other], 1], return_indices=True)
                total[here] += kernels[step] @ values_of(other)[there]
        return total

    @lru_cache(maxsize=3)
    def along(row: int) -> Values:
        blocks = rows[row]
        values = np.empty((len(blocks), side * side, features.shape[2] + 2), np.float32)
        values[..., :-2], values[..., -2], values[..., -1] = features[blocks], 1, shares[blocks]
        values[..., :-1] *= (tissue[blocks] * values[..., -1] ** context.solidity_power)[..., None]
        return blurred(row, lambda _: values.reshape(len(blocks), side, side, -1), 0, 1).reshape(len(blocks), side, -1)

    for row, blocks in rows.items():
        values = blurred(row, along, 1, 0).reshape(len(blocks), side * side, -1)
        sums, glass = values[tissue[blocks]], 1 - values[..., -1] / np.outer(reach, reach).ravel()
        yield sums[:, :-2] / sums[:, -2:-1], glass[tissue[blocks]]


def _kernel(side: int, step: int) -> Values:
    """(side, side): along one axis, what each field of a block takes from each field of the block `step` further on."""
    distances = np.arange(side) + step * side - np.arange(side)[:, None]
    return np.exp(-(distances**2) / (2 * _CONTEXT_FIELDS**2)).astype(np.float32)
