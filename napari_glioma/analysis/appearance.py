"""Questions about how tissue looks, which need features but no trained head."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from napari_glioma.analysis.blocks import Blocks, tissue_fields
from napari_glioma.model import Model

_CHUNK_BLOCKS = 64
_MOST_EXAMPLES = 2000
_SHRINKAGE = 0.3


class Appearance:
    """The finest fields as unit vectors, centred on this slide, so that what all its tissue shares drops out."""

    def __init__(self, model: Model, blocks: Blocks) -> None:
        tissue, slots = tissue_fields(blocks), model.layout.finest
        self._chunks: list[Tensor] = []
        for start in range(0, len(blocks), _CHUNK_BLOCKS):
            chunk = slice(start, start + _CHUNK_BLOCKS)
            self._chunks.append(torch.from_numpy(blocks["features"][chunk, slots][tissue[chunk]]))
        centre = sum(chunk.sum(0, dtype=torch.float32) for chunk in self._chunks) / max(int(tissue.sum()), 1)
        for features in self._chunks:
            features.copy_(functional.normalize((features.float() - centre) / model.heads.feature_std[-1]))

    def similarity(self, chosen: NDArray[np.bool_]) -> NDArray[np.float32]:
        """(n,): each field's cosine with the mean of the chosen ones."""
        direction = functional.normalize(self._sample(chosen).mean(0), dim=0)
        return self._times(direction).clamp(-1, 1).numpy()

    def classify(self, examples: Sequence[NDArray[np.bool_]]) -> NDArray[np.intp]:
        """(n,): linear discriminant analysis with a shrunk covariance. A class's area of examples is no prior."""
        samples = [self._sample(chosen) for chosen in examples]
        means = torch.stack([sample.mean(0) for sample in samples])
        scatter = torch.stack([sample.T.cov(correction=0) for sample in samples]).mean(0)
        ridge = _SHRINKAGE * scatter.diagonal().mean() + 1e-6
        weights = torch.linalg.solve((1 - _SHRINKAGE) * scatter + ridge * torch.eye(len(scatter)), means.T)
        return (self._times(weights) - (means * weights.T).sum(1) / 2).argmax(1).numpy()

    def _sample(self, chosen: NDArray[np.bool_]) -> Tensor:
        fields = np.flatnonzero(chosen)
        thinned = np.zeros_like(chosen)
        thinned[fields[:: -(-len(fields) // _MOST_EXAMPLES)]] = True
        masks = torch.from_numpy(thinned).split([len(chunk) for chunk in self._chunks])
        return torch.cat([chunk[mask] for chunk, mask in zip(self._chunks, masks, strict=True)]).float()

    def _times(self, weights: Tensor) -> Tensor:
        return torch.cat([chunk.float() @ weights for chunk in self._chunks])
