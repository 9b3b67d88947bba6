"""An encoder as files: its card, and where its weights are. Nothing here imports torch."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from napari_glioma.core.errors import GliomaError
from napari_glioma.model.card import EncoderCard

WEIGHTS, INT8 = "encoder.safetensors", "encoder-int8.onnx"
HUB_WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class Encoder:
    card: EncoderCard
    folder: Path | None = None
    """The folder that holds its files, or None if the card names a repository on Hugging Face."""

    def weights(self) -> Path:
        if self.folder:
            return self.folder / WEIGHTS
        assert self.card.hub
        path = fetch(self.card.hub.repository, HUB_WEIGHTS, self.card.hub.revision)
        if sha256(path) != self.card.sha256:
            raise GliomaError(
                f"{path} is not the encoder that this model was trained on. Delete it and fetch it again."
            )
        return path

    @property
    def int8(self) -> Path | None:
        return self.folder / INT8 if self.folder and self.card.int8_sha256 else None


def own_files(card: EncoderCard) -> dict[str, str]:
    """The name and checksum of each file of this encoder that travels in a model folder."""
    files = {WEIGHTS: None if card.hub else card.sha256, INT8: card.int8_sha256}
    return {name: checksum for name, checksum in files.items() if checksum}


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(repository: str, name: str, revision: str | None = None) -> Path:
    """From the cache without a word to the network, or else downloaded once."""
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, name, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # Its HTTP client raises errors of its own, beside OSError.
        pinned = f" --revision {revision}" if revision else ""
        raise GliomaError(
            f"The encoder {repository} is not on this computer, and could not be fetched from huggingface.co. "
            f"Connect once, or run `hf download {repository}{pinned}` on a computer that is online and copy its "
            ".cache/huggingface folder into your home folder here."
        ) from error
