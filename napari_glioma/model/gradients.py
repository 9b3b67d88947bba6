"""A sparse product that torch can differentiate. scipy's is several times as fast as torch's own, in both passes."""

from typing import Any

import torch
from scipy import sparse
from torch import Tensor


class SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: sparse.csr_array, values: Tensor) -> Tensor:
        context.matrix = matrix
        return torch.from_numpy(matrix @ values.detach().numpy())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(context.matrix.T @ gradients[0].numpy())
