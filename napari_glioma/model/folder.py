"""A model, and the folder that holds it: card.json and safetensors, so that opening one runs no code."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import safetensors.torch
import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from torch import nn

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.files import atomic_write, write_text
from napari_glioma.core.record import first_fault
from napari_glioma.inference.devices import choose_device, choose_precision
from napari_glioma.model.card import FORMAT_VERSION, Card
from napari_glioma.model.encoder import Encoder, hub_weights, serialise, sha256
from napari_glioma.model.familiarity import Familiarity
from napari_glioma.model.graph import Layout
from napari_glioma.model.heads import Heads
from napari_glioma.model.runner import Runner

BUNDLED = Path(__file__).parent / "bundled"
CARD, HEADS, ENCODER = "card.json", "heads.safetensors", "encoder.safetensors"
_MOST_BYTES = {CARD: 2**24, HEADS: 2**30, ENCODER: 2**34}


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    encoder: Encoder
    heads: Heads
    familiarity: Familiarity
    _runners: dict[tuple[torch.device, torch.dtype], Runner] = field(default_factory=dict, repr=False)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.card.scales)

    @cached_property
    def fingerprint(self) -> str:
        """The same for two models only if they give the same answers."""
        return hashlib.sha256(self.card.model_dump_json().encode() + serialise(_learnt(self))).hexdigest()[:32]

    def runner(self, device: str = "auto", precision: str = "auto") -> Runner:
        chosen = choose_device(device)
        key = chosen, choose_precision(chosen, precision)
        if key not in self._runners:
            self._runners[key] = Runner(self.encoder, *key)
        return self._runners[key]


def load_model(folder: str | Path | None = None) -> Model:
    """The model in a folder that `train` wrote, or the bundled one."""
    return read_model(BUNDLED if folder is None else Path(folder))


def read_model(folder: Path, shared: Encoder | None = None) -> Model:
    """`shared` is an encoder that is loaded already, and is used if it is the one that the card names."""
    card = read_card(folder)
    try:
        encoder = shared if shared and shared.card == card.encoder else _load_encoder(folder, card)
        with torch.device("meta"):  # Nothing is allocated on a card's word, only what the file really holds.
            heads = Heads(card.heads, encoder.features, len(card.scales), card.class_counts)
            model = Model(card, encoder, heads, Familiarity(encoder.features))
        weights = safetensors.torch.load(member(folder, HEADS).read_bytes())
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise ValueError("The weights are not finite.")
        _learnt(model).eval().requires_grad_(False).load_state_dict(weights, assign=True)
    except (OSError, SafetensorError, RuntimeError, ValueError, TypeError, LookupError, AssertionError) as error:
        raise GliomaError(
            f"The weights in {folder} are damaged or do not fit its card. Copy the folder again."
        ) from error
    return model


def read_card(folder: Path) -> Card:
    try:
        stored = json.loads(member(folder, CARD).read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise GliomaError(f"The model in {folder} was made by a newer napari-glioma. Upgrade to use it.")
        return Card.model_validate(stored)
    except ValidationError as error:
        cause = first_fault(error)
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        cause = repr(error)
    raise GliomaError(f"{folder / CARD} is not a model card ({cause}). Copy the folder again.")


def save_model(model: Model, folder: Path, shared: Encoder | None = None) -> None:
    """The card comes last, so a folder with a card is whole. A `shared` encoder is stored elsewhere."""
    card = model.card
    with atomic_write(folder / HEADS) as scratch:
        (folder / CARD).unlink(missing_ok=True)
        scratch.write_bytes(serialise(_learnt(model)))
    if card.encoder.hub is None and model.encoder is not shared:
        with atomic_write(folder / ENCODER) as scratch:
            scratch.write_bytes(serialise(model.encoder))
    write_text(folder / CARD, card.model_dump_json(indent=1) + "\n")


def member(folder: Path, name: str) -> Path:
    """A file of a model folder, which may have come from a stranger."""
    path = folder / name
    if not path.is_file():
        raise GliomaError(f"{folder} has no {name}. Choose a folder that `napari-glioma train` wrote.")
    if not path.resolve().is_relative_to(folder.resolve()):
        raise GliomaError(f"{path} is a link to a file outside the model's folder. Put the file itself there.")
    if path.stat().st_size > _MOST_BYTES.get(name, _MOST_BYTES[CARD]):
        raise GliomaError(f"{path} is far larger than any model needs. Copy the folder again.")
    return path


def _load_encoder(folder: Path, card: Card) -> Encoder:
    hub = card.encoder.hub
    path = hub_weights(hub) if hub else member(folder, ENCODER)
    if sha256(path) != card.encoder.sha256:
        raise GliomaError(f"{path} is not the encoder that this model was trained on. Delete it and fetch it again.")
    with torch.device("meta"):
        parameters = sum(each.numel() for each in Encoder(card.encoder, None).parameters())
    if parameters > path.stat().st_size:
        raise ValueError("The card names a larger network than the weights could fill.")
    encoder = Encoder(card.encoder, path if hub else None)
    if not hub:
        encoder.load_state_dict(safetensors.torch.load_file(path))
    return encoder


def _learnt(model: Model) -> nn.Module:
    return nn.ModuleDict({"heads": model.heads, "familiarity": model.familiarity})
