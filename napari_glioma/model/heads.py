"""Everything that is learnt on top of the encoder to tell the classes apart."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from napari_glioma.model.arrays import Array, namespace
from napari_glioma.model.card import HeadsCard, PoolingName
from napari_glioma.model.graph import Bags
from napari_glioma.model.pooling import POOLINGS, Shapes


class Heads:
    """The card's poolings. Every model draws both kinds of map, so a kind that it lacks is added for maps alone.

    `weights` holds each scale's `feature_mean` and `feature_std`, and each pooling's weights under its name.
    """

    def __init__(self, card: HeadsCard, class_counts: Sequence[int], weights: Mapping[str, Array]) -> None:
        self.card, self.weights = card, weights
        self.attention_name = _first_of(card, ("graph-attention", "attention"))
        self.instance_name = _first_of(card, ("quantile", "mean", "max", "vote"))
        names = dict.fromkeys((*card.poolings, self.attention_name, self.instance_name))
        self.poolings = {name: POOLINGS[name](card, class_counts, weights_under(name, weights)) for name in names}

    @classmethod
    def untrained(
        cls, card: HeadsCard, class_counts: Sequence[int], mean: NDArray, std: NDArray, rng: np.random.Generator
    ) -> Self:
        """For features with this mean and standard deviation, both (scales, features)."""
        weights = {"feature_mean": mean, "feature_std": std}
        for name, pooling in cls(card, class_counts, {}).poolings.items():
            weights |= {f"{name}.{key}": each for key, each in pooling.first_weights(mean.shape[1], rng).items()}
        return cls(card, class_counts, weights)

    def shapes(self, scales: int, features: int) -> Shapes:
        shapes: Shapes = {"feature_mean": (scales, features), "feature_std": (scales, features)}
        for name, pooling in self.poolings.items():
            shapes |= {f"{name}.{key}": shape for key, shape in pooling.shapes(features).items()}
        return shapes

    def embed(self, features: NDArray, levels: NDArray[np.intp]) -> dict[PoolingName, Array]:
        """Each pooling's work on each field, from its features (n, features) and its scale (n,)."""
        mean, std = self.weights["feature_mean"], self.weights["feature_std"]
        xp = namespace(mean)
        standard = (xp.asarray(features, dtype=xp.float32) - mean[levels]) / std[levels]
        return {name: pooling.embed(standard) for name, pooling in self.poolings.items()}

    def pool(self, embedded: Mapping[PoolingName, Array], bags: Bags) -> dict[PoolingName, Array]:
        """Log-probabilities (bags, classes) from each pooling that has a say in the call."""
        return {name: self.poolings[name].pool(embedded[name], bags) for name in self.card.poolings}

    def average(self, pooled: Mapping[PoolingName, NDArray]) -> NDArray[np.float64]:
        """The poolings' log-probabilities as one, each with its say."""
        return np.average(list(pooled.values()), 0, [float(self.card.say.get(name, 1)) for name in pooled])


def weights_under(prefix: str, weights: Mapping[str, Array]) -> dict[str, Array]:
    return {key.removeprefix(f"{prefix}."): each for key, each in weights.items() if key.startswith(f"{prefix}.")}


def _first_of(card: HeadsCard, kind: tuple[PoolingName, ...]) -> PoolingName:
    return next((name for name in card.poolings if name in kind), kind[0])
