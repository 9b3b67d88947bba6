"""Questions about how tissue looks, which need features but no trained head."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_glioma.analysis.blocks import Blocks, tissue_fields
from napari_glioma.model import Model

_MOST_EXAMPLES = 2000
_SHRINKAGE = 0.3


class Appearance:
    """The finest fields as unit vectors, centred on this slide, so that what all its tissue shares drops out.

    To be compared with another slide's, they are measured from that slide's `centre` instead.
    """

    def __init__(self, model: Model, blocks: Blocks, centre: Sequence[float] | None = None) -> None:
        self._vectors = blocks["features"][:, model.layout.finest][tissue_fields(blocks)].astype(np.float32)
        self.centre = np.array(self._vectors.mean(0, np.float64) if centre is None else centre, np.float32)
        self._vectors -= self.centre
        self._vectors /= model.heads.weights["feature_std"][-1]
        self._vectors /= np.sqrt(np.vecdot(self._vectors, self._vectors))[:, None] + 1e-12

    def similarity(self, chosen: NDArray[np.bool_]) -> NDArray[np.float32]:
        """(n,): each field's cosine with the mean of the chosen ones."""
        direction = self._sample(chosen).mean(0)
        return (self._vectors @ direction / (np.linalg.norm(direction) + 1e-12)).clip(-1, 1)

    def discriminants(self, examples: Sequence[NDArray[np.bool_]]) -> NDArray[np.float32]:
        """(classes, features + 1): weights and an offset, by linear discriminant analysis with a shrunk covariance.

        A class's area of examples is no prior.
        """
        samples = [self._sample(chosen) for chosen in examples]
        means = np.stack([sample.mean(0) for sample in samples])
        scatter = np.mean([np.cov(sample, rowvar=False, bias=True) for sample in samples], 0)
        ridge = _SHRINKAGE * scatter.diagonal().mean() + 1e-6
        weights = np.linalg.solve((1 - _SHRINKAGE) * scatter + ridge * np.eye(len(scatter)), means.T).astype(np.float32)
        return np.column_stack([weights.T, -(means * weights.T).sum(1) / 2])

    def classify(self, discriminants: NDArray[np.float32]) -> NDArray[np.intp]:
        """(n,): each field's class."""
        return (self._vectors @ discriminants[:, :-1].T + discriminants[:, -1]).argmax(1)

    def _sample(self, chosen: NDArray[np.bool_]) -> NDArray[np.float32]:
        fields = np.flatnonzero(chosen)
        return self._vectors[fields[:: -(-len(fields) // _MOST_EXAMPLES)]]
