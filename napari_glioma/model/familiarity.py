"""How far a field lies from everything that the model was trained on."""

import math
from functools import cache
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

_CONTEXT_FIELDS = 2.0
"""The Gaussian sigma of a field's surroundings. One field alone holds too few cells to tell tumours apart."""
_SHRINKAGE = 0.01


class Familiarity(nn.Module):
    """The log of the mean squared Mahalanobis distance, less what the glass nearby accounts for.

    Both methods take blocks: the features (blocks, fields, features) of their finest fields, the share of each field
    that is tissue (blocks, fields), and which fields count as tissue (blocks, fields).
    """

    mean: Tensor
    whitening: Tensor
    glass_effect: Tensor
    cut: Tensor
    """A field further away than this is unfamiliar."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("whitening", torch.zeros(features, features))
        self.register_buffer("glass_effect", torch.zeros(()))
        self.register_buffer("cut", torch.zeros(()))

    def distances(self, features: NDArray, shares: NDArray, tissue: NDArray[np.bool_]) -> NDArray[np.float32]:
        """(n,): one for each tissue field."""
        context, glass = surroundings(features, shares, tissue)
        return (self._raw(context) - glass * self.glass_effect).numpy()

    @classmethod
    def fitted(cls, context: Tensor, glass: Tensor, image: NDArray[np.intp]) -> Self:
        """From a sample of `surroundings`, and the image of each. The cut is left to calibration.

        The effect of glass is measured between views of one image, with and without it. Between images it would also
        excuse the oddness of tissue that comes torn.
        """
        self = cls(context.shape[1])
        std, self.mean = torch.std_mean(context, 0, correction=0)
        std = std + 1e-3 * std.mean() + 1e-6
        correlation = ((context - self.mean) / std).T.cov(correction=0).double()
        shrunk = (1 - _SHRINKAGE) * correlation + _SHRINKAGE * torch.eye(len(std))
        self.whitening = torch.linalg.cholesky(shrunk.inverse()).float() / std[:, None]
        extra_glass = glass - torch.from_numpy((np.bincount(image, glass) / np.bincount(image))[image]).float()
        self.glass_effect = (extra_glass @ self._raw(context) / (extra_glass @ extra_glass + 1e-3)).clamp_min(0)
        return self

    def _raw(self, context: Tensor) -> Tensor:
        return ((context - self.mean) @ self.whitening).square().mean(1).clamp_min(1e-6).log()


def surroundings(features: NDArray, shares: NDArray, tissue: NDArray[np.bool_]) -> tuple[Tensor, Tensor]:
    """For each tissue field: the mean features of the tissue around it (n, features), and the share of glass (n,)."""
    kernel, counts = _kernel(math.isqrt(tissue.shape[1])), torch.tensor(tissue)
    weights = kernel * counts[:, None]
    context = (weights @ torch.tensor(features).float())[counts] / weights.sum(2)[counts][:, None]
    return context, (1 - torch.tensor(shares).float() @ kernel.T)[counts]


@cache
def _kernel(side: int) -> Tensor:
    cells = torch.cartesian_prod(torch.arange(side), torch.arange(side)).float()
    return (-torch.cdist(cells, cells).square() / (2 * _CONTEXT_FIELDS**2)).softmax(1)
