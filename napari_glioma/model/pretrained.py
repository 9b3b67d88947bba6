"""From the name of a pretrained network to an encoder."""

import json
from collections.abc import Sequence
from pathlib import Path

import timm

from napari_glioma.core.errors import GliomaError
from napari_glioma.model.card import EncoderArguments, EncoderCard, EncoderInput, HubWeights, Padding
from napari_glioma.model.encoder import HUB_WEIGHTS, INT8, Encoder, fetch, sha256
from napari_glioma.model.network import UNFIT_WEIGHTS, Network, store_network

_CLASSIFIER_ONLY = ("num_classes", "global_pool")


def pretrained_encoder(
    source: str, stages: Sequence[int], input: EncoderInput = "rgb", padding: Padding = "zeros"
) -> Encoder:
    """From a timm name, a Hugging Face repository, or a folder with timm's config.json and model.safetensors."""
    hub = None
    try:
        if Path(source).is_dir():
            weights = Path(source) / HUB_WEIGHTS
            config = json.loads(weights.with_name("config.json").read_bytes())
        else:
            repository = source if "/" in source else _registered(source)["hf_hub_id"]
            weights = fetch(repository, HUB_WEIGHTS)
            hub = HubWeights(repository=repository, revision=weights.parent.name)
            config = json.loads(fetch(repository, "config.json").read_bytes()) if "/" in source else _registered(source)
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
            padding=padding,
        )
        network = Network(card, weights)
    except UNFIT_WEIGHTS as error:
        raise GliomaError(
            f"Could not load the encoder {source} with stages {list(stages)} ({error}). Give a timm name, a Hugging "
            f"Face repository, or a folder with timm's config.json and {HUB_WEIGHTS}."
        ) from error
    if hub:
        return Encoder(card)
    int8 = weights.with_name(INT8)
    return store_network(network, int8.read_bytes() if int8.exists() else None)


def _registered(name: str) -> dict:
    """What timm's registry says of a name, as a config.json would."""
    config = timm.get_pretrained_cfg(name)
    if config is None or not config.hf_hub_id:
        raise LookupError("timm has no pretrained weights of that name")
    return {"architecture": name, "hf_hub_id": config.hf_hub_id, "mean": config.mean, "std": config.std}
