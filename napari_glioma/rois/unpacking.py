"""The bytes of an annotation file, which may be compressed."""

import gzip
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from napari_glioma.rois.limits import COPY_AGAIN, GIVE_ANOTHER, Refusal, read_bounded

_PLAIN = (".geojson", ".json", ".xml", ".annotations")
ANNOTATION_EXTENSIONS = (*_PLAIN, *(f"{extension}.gz" for extension in _PLAIN), ".zip")

_UNPACK = "Unpack it, and import the file that you want."


def is_annotation_file(path: str | Path) -> bool:
    """By its name or, for a ZIP archive, by the names in it."""
    if (name := str(path).lower()).endswith(".zip"):
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return bool(_annotation_files(archive))
    return name.endswith(ANNOTATION_EXTENSIONS)


def read_unpacked(path: Path) -> bytes:
    """The limits apply to what comes out, so a small archive cannot fill the memory."""
    with path.open("rb") as file:
        try:
            if file.peek(2).startswith(b"\x1f\x8b"):
                return read_bounded(gzip.GzipFile(fileobj=file))
            if file.peek(2).startswith(b"PK"):
                with zipfile.ZipFile(file) as archive:
                    return read_bounded(archive.open(_only_file(archive)))
        except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
            raise Refusal("it is compressed, and damaged or cut short", COPY_AGAIN) from error
        return read_bounded(file)


def _annotation_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """macOS adds a hidden twin of each file."""
    members = archive.infolist()
    return [each for each in members if each.filename.lower().endswith(_PLAIN) and Path(each.filename).name[0] != "."]


def _only_file(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    match _annotation_files(archive):
        case []:
            raise Refusal("the archive holds no GeoJSON or XML file", GIVE_ANOTHER)
        case [member] if member.flag_bits & 1:
            raise Refusal("the archive has a password", _UNPACK)
        case [member] if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Refusal("the archive is compressed by a method other than Deflate", _UNPACK)
        case [member]:
            return member
        case members:
            raise Refusal(f"the archive holds {len(members):,} annotation files, perhaps of several slides", _UNPACK)
