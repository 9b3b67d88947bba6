"""Whom a model was trained or calibrated on, so that it is never scored on them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.files import write_text
from napari_glioma.core.record import Record
from napari_glioma.model.folder import member
from napari_glioma.training.cohort import Image

_FILE = "seen.json"


class Seen(Record):
    """Digests of slides, patients and sites, each with the fold that held it out. Model folders get passed around."""

    format_version: Literal[1] = 1
    folds: dict[str, int]

    @classmethod
    def of(cls, images: Iterable[Image], folds: Iterable[int]) -> Self:
        return cls(
            folds={mark: fold for image, fold in zip(images, folds, strict=True) for mark in _marks(image, True)}
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json(member(folder, _FILE).read_bytes())
        except ValidationError as error:
            raise GliomaError(
                f"{folder / _FILE} is damaged, or from a newer napari-glioma. Copy it again, or upgrade."
            ) from error

    def write(self, folder: Path) -> None:
        write_text(folder / _FILE, self.model_dump_json() + "\n")

    def folds_of(self, image: Image, by_id: bool) -> set[int]:
        """The folds that hold this slide or, `by_id`, its patient or site. None do if it is new."""
        return {self.folds[mark] for mark in _marks(image, by_id) if mark in self.folds}


def _marks(image: Image, by_id: bool) -> list[str]:
    names = {"slide": image.fingerprint}
    if by_id:  # A spreadsheet turns site 02 into 2.
        names |= {"patient": image.patient, "site": image.site}
    return [
        hashlib.sha256(f"{kind} {name.lstrip('0')}".encode()).hexdigest()[:12] for kind, name in names.items() if name
    ]
