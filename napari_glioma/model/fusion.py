"""The same convolutional network in fewer passes over memory."""

import copy
import operator
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.fx.experimental.optimization import fuse

from napari_glioma.model import winograd

_tracing = threading.Lock()
_SAME_WIDTH = {2: torch.int16, 4: torch.int32}
"""Read as integers, floats keep their sign, and positive ones their order. bf16 is several times as fast that way."""


def optimised(network: nn.Module, device: torch.device, dtype: torch.dtype) -> nn.Module:
    """A copy for inference. Batch normalisation is folded in and, on an x86 CPU, so are additions and ReLUs."""
    try:
        plain = _with_plain_norms(copy.deepcopy(network))
        with _tracing:
            graph = _OneThreadTracer().trace(plain)
        traced = fuse(fx.GraphModule(plain, graph), inplace=True, no_trace=True)
    except (fx.proxy.TraceError, TypeError, RuntimeError):  # Not every timm network can be traced.
        return copy.deepcopy(network).to(device, dtype)
    channels_last(traced.to(device, dtype))
    if (
        isinstance(traced, fx.GraphModule)
        and device.type == "cpu"
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    ):
        _fuse_for_x86(traced)
    return traced


def channels_last(network: nn.Module) -> None:
    """Convolutions alone: some transformers hold 5-D buffers, on which the whole network's `to` fails."""
    for module in network.modules():
        if isinstance(module, nn.Conv2d):
            module.to(memory_format=torch.channels_last)


class _OneThreadTracer(fx.Tracer):
    """Tracing intercepts every module in the process, also those with which another thread is answering a question."""

    def __init__(self) -> None:
        super().__init__()
        self._thread = threading.get_ident()

    def call_module(self, m: nn.Module, forward: Callable[..., Any], args: tuple, kwargs: dict[str, Any]) -> Any:
        if threading.get_ident() != self._thread:
            return forward(*args, **kwargs)
        return super().call_module(m, forward, args, kwargs)


def _with_plain_norms(network: nn.Module) -> nn.Module:
    """timm joins many a batch normalisation to its activation, which hides both from folding."""
    for name, module in list(network.named_modules()):
        if type(module).__name__ == "BatchNormAct2d":
            norm = nn.BatchNorm2d(module.num_features, module.eps).eval()
            norm.load_state_dict(module.state_dict(), strict=False)
            network.set_submodule(name, nn.Sequential(norm, module.act))
    return network


class _ReluInPlace(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        x.view(_SAME_WIDTH[x.itemsize]).clamp_min_(0)
        return x


class _HalvingMaxPool(nn.Module):
    """A 3 × 3 maximum at every second pixel, after a ReLU. torch's own also works out where each maximum was."""

    def forward(self, x: Tensor) -> Tensor:
        bits = x.view(_SAME_WIDTH[x.itemsize])
        for _ in range(2):
            even, odd = bits[:, :, ::2].clone(), bits[:, :, 1::2]
            even[:, :, : odd.shape[2]].clamp_min_(odd)
            even[:, :, 1:].clamp_min_(odd[:, :, : even.shape[2] - 1])
            bits = even.transpose(2, 3)
        return bits.view(x.dtype)


class _FusedConvolution(nn.Module):
    """oneDNN's convolution as torch.compile would call it, without needing a compiler on the user's machine."""

    def __init__(self, convolution: nn.Conv2d, relu: bool) -> None:
        super().__init__()
        self.relu = relu
        self.geometry = (convolution.padding, convolution.stride, convolution.dilation, convolution.groups)
        self.bias = convolution.bias
        typical_input = [4, convolution.in_channels, 32, 32]
        self.packed = torch.ops.mkldnn._reorder_convolution_weight(
            convolution.weight.data, *self.geometry, typical_input
        )

    def forward(self, x: Tensor, shortcut: Tensor | None = None) -> Tensor:
        fused = torch.ops.mkldnn._convolution_pointwise
        if shortcut is None:
            return fused(x, self.packed, self.bias, *self.geometry, "relu" if self.relu else "none", [], "")
        relu = "relu" if self.relu else None
        return fused.binary(x, shortcut, self.packed, self.bias, *self.geometry, "add", 1.0, relu, [], "")


def _fuse_for_x86(network: fx.GraphModule) -> None:
    graph = network.graph

    def module(node: fx.Node | None) -> nn.Module | None:
        return network.get_submodule(str(node.target)) if node and node.op == "call_module" else None

    def only_user(node: fx.Node) -> fx.Node | None:
        return next(iter(node.users)) if len(node.users) == 1 else None

    def absorb(user: fx.Node, node: fx.Node) -> None:
        user.replace_all_uses_with(node)
        graph.erase_node(user)

    for node in list(graph.nodes):
        if isinstance(module(node), nn.Identity):
            absorb(node, node.all_input_nodes[0])
    calls = [node.target for node in graph.nodes]
    called_once = [node for node in graph.nodes if module(node) and calls.count(node.target) == 1]
    for node in called_once:
        if _is_halving(module(node)) and isinstance(module(node.all_input_nodes[0]), nn.ReLU):
            network.set_submodule(node.target, _HalvingMaxPool())
    for node in called_once:
        source = node.all_input_nodes[0]
        if isinstance(module(node), nn.ReLU) and isinstance(module(source), nn.BatchNorm2d) and only_user(source):
            network.set_submodule(node.target, _ReluInPlace())
    for node in called_once:
        convolution = module(node)
        if type(convolution) is not nn.Conv2d or convolution.padding_mode != "zeros":
            continue
        addition = only_user(node)
        if addition and addition.target is operator.add and convolution.groups == 1:
            first, *shortcut = addition.all_input_nodes
            if first is node and shortcut and module(shortcut[0]):
                addition.prepend(node)
                node.args += (shortcut[0],)
                absorb(addition, node)
        activation = only_user(node)
        relu = isinstance(module(activation), nn.ReLU)
        if activation and relu:
            absorb(activation, node)
        fastest = winograd.WinogradConvolution if winograd.suits(convolution) else _FusedConvolution
        network.set_submodule(node.target, fastest(convolution, relu))
    network.recompile()


def _is_halving(pool: nn.Module | None) -> bool:
    if not isinstance(pool, nn.MaxPool2d):
        return False
    return (pool.kernel_size, pool.stride, pool.padding, pool.dilation, pool.ceil_mode) == (3, 2, 1, 1, False)
