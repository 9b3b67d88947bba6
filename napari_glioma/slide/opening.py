"""From a path to a slide, or to the reason why there is none."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import openslide
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from napari_glioma.core.errors import GliomaError
from napari_glioma.slide.cache import TILES
from napari_glioma.slide.discovery import dicom_series, is_dicom
from napari_glioma.slide.fingerprint import fingerprint
from napari_glioma.slide.picture import open_picture
from napari_glioma.slide.resolution import checked_mpp, save_answer, saved_answer
from napari_glioma.slide.scanner import bounds_origin, open_scanner_file
from napari_glioma.slide.slide import Slide
from napari_glioma.slide.source import Refused, Source, UnreadableTile
from napari_glioma.slide.tiff import open_tiff
from napari_glioma.slide.tiff_levels import TiffLevel

_APERIO_JPEG_2000 = (33003, 33005)
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def open_slide(path: str | Path, mpp: float | None = None) -> Slide:
    """Open a slide lazily. Its µm/px is `mpp`, else a remembered answer, else the file's, if that is plausible."""
    path = Path(path)
    mpp = None if mpp is None else checked_mpp(mpp)
    try:
        file, name = _main_file(path)
        with ExitStack() as on_failure:
            source = _open_source(file)
            on_failure.callback(source.close)
            identity = fingerprint(file, source.levels[0].width * source.levels[0].height, source.companions_hash)
            slide = Slide(path, name, source, identity, mpp or saved_answer(identity))
            on_failure.pop_all()
            return slide
    except GliomaError:
        raise
    except Exception as error:  # A damaged file can make a parser fail in any way.
        if isinstance(error, OSError) and error.strerror:
            raise GliomaError(
                f"Could not open {path}: {error.strerror}. Check the path and its permissions."
            ) from error
        raise GliomaError(
            f"Could not open {path}: {str(error).rstrip('.') or 'it is damaged'}. "
            "Copy it again from its source, or export it as a tiled, pyramidal TIFF."
        ) from error


def remember_mpp(slide: Slide, mpp: float) -> None:
    """Use `mpp` whenever this slide is opened from now on, under any name."""
    save_answer(slide.fingerprint, mpp)


def _main_file(path: Path) -> tuple[Path, str]:
    """The file that stands for the slide, which for DICOM is the same from any member, and the slide's name."""
    is_folder = path.is_dir()
    if not is_folder and not is_dicom(path):
        return path, path.name
    folder = (path if is_folder else path.parent).resolve()
    every = dicom_series(filter(is_dicom, folder.iterdir()))
    chosen = every if is_folder else [members for members in every if folder / path.name in members]
    if len(chosen) == 1:
        return chosen[0][0], folder.name if len(every) == 1 else chosen[0][0].name
    if is_folder:
        raise GliomaError(f"The folder {path} holds {len(chosen) or 'no'} DICOM slides. Choose a slide's file instead.")
    raise GliomaError(f"{path} is a DICOM file, but not of a whole slide. Choose a file from a slide scanner.")


def _open_source(path: Path) -> Source:
    """Through the first reader that gets pixels out of the file. If none does, the first one's failure is the cause."""
    failures = []
    for reader in _readers(path):
        try:
            with ExitStack() as on_failure:
                source = reader(path)
                on_failure.callback(source.close)
                _require_a_good_tile(source)
                on_failure.pop_all()
                return source
        except Refused:
            raise
        except Exception as error:
            failures.append(error)
    raise failures[0]


def _readers(path: Path) -> list[Callable[[Path], Source]]:
    if path.exists() and not path.is_file():
        raise ValueError("it is not an ordinary file")
    with path.open("rb") as file:
        signature = file.read(4)
    vendor = openslide.OpenSlide.detect_format(path)
    if signature in _TIFF_SIGNATURES and vendor != "dicom":
        # tifffile knows more layouts, and lets JPEG tiles be decoded directly. OpenSlide knows how vendors stitch.
        match vendor:
            case None:
                return [open_tiff]
            case "aperio":
                return [_open_aperio, open_scanner_file]
            case "generic-tiff":
                return [_open_with_bounds, open_scanner_file]
        return [open_scanner_file, open_tiff]
    if vendor is not None:
        return [open_scanner_file]
    if path.suffix.lower() == ".mrxs":  # By itself it is a JPEG thumbnail, which must not pass for the slide.
        raise GliomaError(f"{path} is only part of a MIRAX slide. Put its data folder, {path.stem}, beside it.")
    if signature == b"\x89PNG":
        return [partial(open_picture, decoder=PngImageFile)]
    if signature.startswith(b"\xff\xd8"):
        return [partial(open_picture, decoder=JpegImageFile)]
    raise ValueError("it is damaged, or not in a format that can be read" if signature else "the file is empty")


def _open_aperio(path: Path) -> Source:
    """Aperio's JPEG 2000 has colour conventions of its own, which are left to OpenSlide."""
    source = open_tiff(path)
    finest = source.levels[0]
    if isinstance(finest, TiffLevel) and finest.compression in _APERIO_JPEG_2000:
        source.close()
        return replace(open_scanner_file(path), spacing=source.spacing)
    return source


def _open_with_bounds(path: Path) -> Source:
    """QuPath crops a TIFF with missing tiles to the bounds that OpenSlide finds, so exports need those."""
    source = open_tiff(path)
    with suppress(openslide.OpenSlideError), openslide.OpenSlide(path) as slide:
        return replace(source, bounds_origin=bounds_origin(slide))
    return source


def _require_a_good_tile(source: Source) -> None:
    cause = None
    for level in reversed(source.levels):
        for column, row in level.scattered_tiles():
            try:
                TILES.tile(level, column, row, 1)
                return
            except UnreadableTile as error:
                cause = error
    raise ValueError(f"its pixels cannot be decoded ({cause})")
