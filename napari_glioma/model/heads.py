"""Everything that is learnt on top of the encoder."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from napari_glioma.model.card import HeadsCard, PoolingName
from napari_glioma.model.graph import Bags
from napari_glioma.model.pooling import make_pooling


class Heads(nn.Module):
    """The card's poolings. Every model draws both kinds of map, so a kind that it lacks is added for maps alone."""

    feature_mean: Tensor
    feature_std: Tensor

    def __init__(self, card: HeadsCard, features: int, scales: int, class_counts: Sequence[int]) -> None:
        super().__init__()
        self.card = card
        self.attention_name = _first_of(card, ("graph-attention", "attention"))
        self.instance_name = _first_of(card, ("quantile", "mean", "max", "vote"))
        names = dict.fromkeys((*card.poolings, self.attention_name, self.instance_name))
        self.poolings = {name: make_pooling(name, features, class_counts, card) for name in names}
        for name, pooling in self.poolings.items():
            self.add_module(name, pooling)
        self.register_buffer("feature_mean", torch.zeros(scales, features))
        self.register_buffer("feature_std", torch.ones(scales, features))

    def standardise(self, features: Tensor, levels: NDArray[np.intp]) -> Tensor:
        index = torch.from_numpy(levels).to(features.device)
        return (features.float() - self.feature_mean.index_select(0, index)) / self.feature_std.index_select(0, index)

    def embed(self, features: Tensor, levels: NDArray[np.intp]) -> dict[PoolingName, Tensor]:
        standard = self.standardise(features, levels)
        return {name: pooling.embed(standard) for name, pooling in self.poolings.items()}

    def pool(self, embedded: Mapping[PoolingName, Tensor], bags: Bags) -> dict[PoolingName, Tensor]:
        """Log-probabilities (bags, classes) from each pooling that has a say in the call."""
        return {name: self.poolings[name].pool(embedded[name], bags) for name in self.card.poolings}


def _first_of(card: HeadsCard, kind: tuple[PoolingName, ...]) -> PoolingName:
    return next((name for name in card.poolings if name in kind), kind[0])
