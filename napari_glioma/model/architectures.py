"""From an encoder's card to its network, which is timm's unless it is a plain ResNet."""

import ctypes
import sys
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
from torch import nn

from napari_glioma.model.card import EncoderCard
from napari_glioma.model.resnet import BLOCKS, ResNet

# timm and parts of torch import triton, whose LLVM binds to the one that Mesa's OpenGL has loaded, and the process
# dies. Only where that would happen, triton is made unimportable. torch then does without it, and nothing here uses it.
if sys.platform == "linux" and hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]


class Built(NamedTuple):
    network: nn.Module
    channels: int
    fixed_side: int | None = None
    """The only size of input that it takes, if there is one."""


def build(card: EncoderCard, pretrained: Path | None) -> Built:
    """With timm's own weights from a safetensors file, or without any, for `load_state_dict`."""
    arguments = card.arguments.model_dump(exclude_none=True)
    if (blocks := BLOCKS.get(card.architecture.partition(".")[0])) and not arguments:
        resnet = ResNet(blocks, card.stages)
        if pretrained:
            weights = safetensors.torch.load_file(pretrained)
            resnet.load_state_dict({name: weights[name] for name in resnet.state_dict()})
        return Built(resnet, resnet.channels)

    import timm

    network = timm.create_model(
        card.architecture,
        pretrained=pretrained is not None,
        pretrained_cfg_overlay={"file": str(pretrained), "custom_load": False} if pretrained else None,
        features_only=True,
        out_indices=card.stages,
        **arguments,
    )
    config = timm.get_pretrained_cfg(card.architecture)
    side = arguments.get("img_size", config.input_size[-1]) if config and config.fixed_input_size else None
    return Built(network, sum(network.feature_info.channels()), side)  # type: ignore[union-attr, operator]


def registered(name: str) -> dict:
    """What timm's registry says of a name, as a config.json would."""
    import timm

    config = timm.get_pretrained_cfg(name)
    if config is None or not config.hf_hub_id:
        raise LookupError("timm has no pretrained weights of that name")
    return {"architecture": name, "hf_hub_id": config.hf_hub_id, "mean": config.mean, "std": config.std}
