"""A 3 × 3 convolution in a quarter of the multiplications: Winograd's F(4 × 4, 3 × 3) (Lavin and Gray, 2016).

It is for fp32 alone, in which it errs by a few parts in a million. Half precision is too coarse for its transforms.
"""

import threading

import torch
from torch import Tensor, nn
from torch.nn import functional

_PATCH, _STEP = 6, 4
_LEAST_CHANNELS = 64
"""With fewer, the transforms cost more than the multiplications that they save."""
_VALUES_AT_ONCE = 600_000
"""More fall out of the processor's cache."""

# Polynomials evaluated at 0, ±1, ±2 and infinity.
_FROM_PIXELS = torch.tensor(
    [
        [4.0, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_FROM_KERNEL = torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_TO_PIXELS = torch.tensor([[1.0, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])


class _Workspace(threading.local):
    """Kept from one convolution to the next. Fresh memory from the system would take a tenth of the time."""

    def __init__(self) -> None:
        self.values = torch.empty(0)


_workspace = _Workspace()


def suits(convolution: nn.Conv2d) -> bool:
    geometry = (convolution.kernel_size, convolution.padding, convolution.stride, convolution.dilation)
    return (
        convolution.weight.dtype == torch.float32
        and geometry == ((3, 3), (1, 1), (1, 1), (1, 1))
        and convolution.groups == 1
        and convolution.in_channels == convolution.out_channels >= _LEAST_CHANNELS
    )


class WinogradConvolution(nn.Module):
    def __init__(self, convolution: nn.Conv2d, relu: bool) -> None:
        super().__init__()
        self.relu, self.bias = relu, convolution.bias
        taps = convolution.weight.data.permute(2, 3, 1, 0)
        self.kernels = (torch.kron(_FROM_KERNEL, _FROM_KERNEL) @ taps.reshape(9, -1)).view(-1, *taps.shape[2:])

    def forward(self, x: Tensor, shortcut: Tensor | None = None) -> Tensor:
        count, channels, height, width = x.shape
        padded = functional.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1 + -width % _STEP, 1, 1 + -height % _STEP))
        patches = padded.unfold(1, _PATCH, _STEP).unfold(2, _PATCH, _STEP)
        rows, columns = patches.shape[1:3]
        y = x.new_empty(count, rows, _STEP, columns, _STEP, channels)
        at_once = max(_VALUES_AT_ONCE // patches[0].numel(), 1)
        for some, squares in zip(patches.split(at_once), y.split(at_once), strict=True):
            squares.permute(2, 4, 0, 1, 3, 5).copy_(self._convolve(some.permute(4, 5, 0, 1, 2, 3)))
        y = y.view(count, rows * _STEP, columns * _STEP, channels)[:, :height, :width].permute(0, 3, 1, 2)
        if shortcut is not None:
            y += shortcut
        return y.relu_() if self.relu else y

    def _convolve(self, patches: Tensor) -> Tensor:
        """(6, 6, …, channels) to (4, 4, …, channels). The steps pass between two buffers, which stay in the cache."""
        spectra, products = _workspace.values.resize_(2 * patches.numel()).view(2, _PATCH**2, -1, patches.shape[-1])
        spectra.view(patches.shape).copy_(patches)
        _transform(_FROM_PIXELS, spectra, spare=products)
        torch.bmm(spectra, self.kernels, out=products)
        if self.bias is not None:
            products[_PATCH + 1] += self.bias  # The product at (1, 1) reaches every pixel with a weight of one.
        return _transform(_TO_PIXELS, products, spare=spectra).view(_STEP, _STEP, *patches.shape[2:])


def _transform(matrix: Tensor, patches: Tensor, spare: Tensor) -> Tensor:
    """Down and then across each patch, in place."""
    side = len(matrix)
    down = torch.mm(matrix, patches.view(_PATCH, -1), out=spare.view(_PATCH, -1)[:side])
    return torch.matmul(matrix, down.view(side, _PATCH, -1), out=patches[: side**2].view(side, side, -1))
