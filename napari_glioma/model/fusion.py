"""The same convolutional network in fewer passes over memory."""

import copy
import operator

import torch
from torch import Tensor, fx, nn
from torch.fx.experimental.optimization import fuse
from torch.nn import functional

from napari_glioma.model.architectures import timm


def optimised(network: nn.Module, device: torch.device, dtype: torch.dtype) -> nn.Module:
    """A copy for inference. Batch normalisation is folded in and, on an x86 CPU, so are additions and ReLUs."""
    try:
        traced = fuse(_with_plain_norms(copy.deepcopy(network)), inplace=True)
    except (fx.proxy.TraceError, TypeError, RuntimeError):  # Not every timm network can be traced.
        return copy.deepcopy(network).to(device, dtype)
    channels_last(traced.to(device, dtype))
    if (
        isinstance(traced, fx.GraphModule)
        and device.type == "cpu"
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    ):
        _fuse_convolutions(traced)
    return traced


def channels_last(network: nn.Module) -> None:
    """Convolutions alone: some transformers hold 5-D buffers, on which the whole network's `to` fails."""
    for module in network.modules():
        if isinstance(module, nn.Conv2d):
            module.to(memory_format=torch.channels_last)


def _with_plain_norms(network: nn.Module) -> nn.Module:
    """timm joins many a batch normalisation to its activation, which hides both from folding."""
    for name, module in list(network.named_modules()):
        if type(module) is timm.layers.BatchNormAct2d:
            norm = nn.BatchNorm2d(module.num_features, module.eps).eval()
            norm.load_state_dict(module.state_dict(), strict=False)
            network.set_submodule(name, nn.Sequential(norm, module.act))
    return network


class _HalvingMaxPool(nn.Module):
    """A 3 × 3 maximum at every second pixel. torch's own also works out where each maximum was, which is slower."""

    def forward(self, x: Tensor) -> Tensor:
        x = functional.pad(x, (1, 1, 1, 1), value=-torch.inf)
        x = x[:, :, :-2:2].maximum(x[:, :, 1:-1:2]).maximum(x[:, :, 2::2])
        return x[..., :-2:2].maximum(x[..., 1:-1:2]).maximum(x[..., 2::2])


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


def _fuse_convolutions(network: fx.GraphModule) -> None:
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
        elif isinstance(pool := module(node), nn.MaxPool2d) and _is_halving(pool):
            network.set_submodule(node.target, _HalvingMaxPool())
    calls = [node.target for node in graph.nodes]
    for node in list(graph.nodes):
        convolution = module(node)
        if type(convolution) is not nn.Conv2d or convolution.padding_mode != "zeros" or calls.count(node.target) > 1:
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
        network.set_submodule(node.target, _FusedConvolution(convolution, relu))
    network.recompile()


def _is_halving(pool: nn.MaxPool2d) -> bool:
    return (pool.kernel_size, pool.stride, pool.padding, pool.dilation, pool.ceil_mode) == (3, 2, 1, 1, False)
