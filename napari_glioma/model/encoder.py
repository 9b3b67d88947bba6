"""A network that turns a window of pixels into the features of the fields in it."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from torch import Tensor, nn
from torch.nn import functional

from napari_glioma.core.errors import GliomaError
from napari_glioma.model.architectures import build, registered
from napari_glioma.model.card import EncoderArguments, EncoderCard, EncoderInput, HubWeights

WEIGHTS = "model.safetensors"
_CLASSIFIER_ONLY = ("num_classes", "global_pool")


class Encoder(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, card: EncoderCard, pretrained: Path | None) -> None:
        super().__init__()
        self.card = card
        self.network, self.features, self._fixed_side = build(card, pretrained)
        self._channels_last = getattr(self.network, "output_fmt", None) == "NHWC"
        self.register_buffer("mean", torch.tensor([255 * each for each in card.mean]), persistent=False)
        self.register_buffer("std", torch.tensor([255 * each for each in card.std]), persistent=False)
        self.dtype = torch.float32
        self.eval()

    def forward(self, windows: Tensor, fields: int) -> Tensor:
        """uint8 windows (n, side, side, 3), each `fields` fields across, to features (n, fields, fields, features)."""
        rows, side = windows.flatten(2).float(), windows.shape[2]  # Whole rows vectorise, and triples do not.
        x = ((rows - self.mean.repeat(side)) / self.std.repeat(side)).view(windows.shape).permute(0, 3, 1, 2)
        if self._fixed_side:
            x = functional.interpolate(x, self._fixed_side, mode="bilinear", antialias=True)
        maps = self.network(x.to(self.dtype))
        if self._channels_last:
            maps = [each.permute(0, 3, 1, 2) for each in maps]
        return torch.cat([functional.adaptive_avg_pool2d(each.float(), fields) for each in maps], 1).permute(0, 2, 3, 1)

    def own_weights(self) -> None:
        """From now on the weights, as they are, travel in the model folder."""
        self.card = self.card.model_copy(update={"hub": None, "sha256": hashlib.sha256(serialise(self)).hexdigest()})


def serialise(module: nn.Module) -> bytes:
    return safetensors.torch.save({name: each.cpu().contiguous() for name, each in module.state_dict().items()})


def pretrained_encoder(source: str, stages: Sequence[int], input: EncoderInput = "rgb") -> Encoder:
    """From a timm name, a Hugging Face repository, or a folder with timm's config.json and model.safetensors."""
    hub = None
    try:
        if Path(source).is_dir():
            weights = Path(source) / WEIGHTS
            config = json.loads(weights.with_name("config.json").read_bytes())
        else:
            repository = source if "/" in source else registered(source)["hf_hub_id"]
            weights = _fetch(repository, WEIGHTS)
            hub = HubWeights(repository=repository, revision=weights.parent.name)
            config = json.loads(_fetch(repository, "config.json").read_bytes()) if "/" in source else registered(source)
        normalisation = config.get("pretrained_cfg", config)
        arguments = {key: value for key, value in config.get("model_args", {}).items() if key not in _CLASSIFIER_ONLY}
        card = EncoderCard(
            architecture=config["architecture"],
            arguments=EncoderArguments(**arguments),
            stages=tuple(stages),
            hub=hub,
            sha256=sha256(weights),
            mean=normalisation["mean"],
            std=normalisation["std"],
            input=input,
        )
        encoder = Encoder(card, weights)
    except (OSError, ValueError, LookupError, RuntimeError, TypeError, AssertionError) as error:
        raise GliomaError(
            f"Could not load the encoder {source} with stages {list(stages)} ({error}). Give a timm name, a Hugging "
            f"Face repository, or a folder with timm's config.json and {WEIGHTS}."
        ) from error
    if hub is None:
        encoder.own_weights()
    return encoder


def hub_weights(hub: HubWeights) -> Path:
    return _fetch(hub.repository, WEIGHTS, hub.revision)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fetch(repository: str, name: str, revision: str | None = None) -> Path:
    """From the cache without a word to the network, or else downloaded once."""
    cached = try_to_load_from_cache(repository, name, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # Its HTTP client raises errors of its own, beside OSError.
        raise GliomaError(
            f"The encoder {repository} is not on this computer, and could not be fetched from huggingface.co. "
            f"Connect once, or run `hf download {repository}` on a computer that is online and copy its "
            ".cache/huggingface folder into your home folder here."
        ) from error
