"""study.json, which lists what an exported study holds, and the other small files of a study."""

import json
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.files import write_text
from napari_glioma.core.record import Record
from napari_glioma.slide import MAX_MPP, MIN_MPP

MANIFEST = "study.json"
UNMARKED_MAPS = "maps-unmarked.npz"

Fingerprint = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
FileName = Annotated[str, Field(pattern=r"^[^./\\:][^/\\:]*$")]


class Stored(Record):
    format_version: Literal[1] = 1


class Protocol(Stored):
    """How a study is to be read."""

    blind: bool = False
    diagnoses: tuple[str, ...] = ()
    """The study's own list, in place of the WHO types."""


class ExportedSlide(Record):
    name: str
    case: str = ""
    fingerprint: Fingerprint
    pixel_id: str = ""
    """Empty if the slide was not at hand."""
    size: tuple[int, int] | None = None
    given_mpp: float | None = Field(default=None, ge=MIN_MPP, le=MAX_MPP)
    folder: FileName
    reviews: tuple[FileName, ...] = ()
    """The first is the review whose marks the result follows."""
    results: tuple[FileName, ...] = ()
    sha256: dict[FileName, str] = Field(default_factory=dict)


class Manifest(Stored):
    coded: bool = False
    protocol: Protocol = Protocol()
    slides: tuple[ExportedSlide, ...]


R = TypeVar("R", bound=Record)


def read_record(kind: type[R], path: Path) -> R:
    """The file at `path`, of format version 1. A damaged or newer one raises `GliomaError`."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > 1:
            raise GliomaError(f"{path} was written by a newer napari-glioma. Upgrade to open it.")
        return kind.model_validate(stored)
    except OSError as error:
        raise GliomaError(f"Could not read {path}: {error.strerror or error}. Check the path.") from error
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise GliomaError(f"{path} is damaged. Copy it again from its source.") from error


def write_record(path: Path, record: Record) -> None:
    write_text(path, json.dumps(record.model_dump(mode="json"), indent=1) + "\n")
