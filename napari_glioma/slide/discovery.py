"""Which files are slides, where one slide may be many files."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

SLIDE_EXTENSIONS = (
    *(
        ".svs",
        ".tif",
        ".tiff",
        ".btf",
        ".tf2",
        ".tf8",
        ".ptif",
        ".qptiff",
        ".ndpi",
        ".vms",
        ".vmu",
        ".scn",
        ".mrxs",
        ".bif",
    ),
    *(".svslide", ".czi", ".avs", ".dcm", ".png", ".jpg", ".jpeg"),
)
_WHOLE_SLIDE_CLASS = "1.2.840.10008.5.1.4.1.1.77.1.6"


def looks_like_slide(path: str | Path) -> bool:
    """A quick guess: a file with a slide's extension, a DICOM file, or a folder that holds one."""
    path = Path(path)
    try:
        if path.is_dir():
            return any(is_dicom(member) for member in path.iterdir())
    except OSError:
        return False
    return path.suffix.lower() in SLIDE_EXTENSIONS or is_dicom(path)


def find_slides(folder: str | Path) -> list[Path]:
    """Every slide in and below `folder`, in order. A DICOM series is named by its largest file."""
    slides = []
    for parent, folders, names in os.walk(folder):
        # Hidden files include the "._" twins that macOS leaves on shared drives.
        files = [Path(parent, name) for name in names if not name.startswith(".")]
        mirax = {file.stem for file in files if file.suffix.lower() == ".mrxs"}
        folders[:] = [name for name in folders if not name.startswith(".") and name not in mirax]
        hamamatsu = tuple(file.stem for file in files if file.suffix.lower() in (".vms", ".vmu"))
        dicom = {file for file in files if is_dicom(file)}
        slides += [members[0] for members in dicom_series(dicom)]
        slides += [
            file
            for file in files
            if file not in dicom
            and file.suffix.lower() in SLIDE_EXTENSIONS
            and not (file.suffix.lower() == ".jpg" and file.stem.startswith(hamamatsu))
        ]
    return sorted(slides)


def is_dicom(path: Path) -> bool:
    # Such files are often named by a number with dots in it, or have no extension at all.
    extension = path.suffix.lower()[1:]
    if (extension.isalpha() and extension not in ("dcm", "dicom")) or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    except OSError:
        return False


def dicom_series(files: Iterable[Path]) -> list[list[Path]]:
    """The whole-slide series among DICOM files, each with its largest file first. A damaged file stands alone."""
    series = defaultdict(list)
    for file in sorted(files, key=lambda file: (-file.stat().st_size, file)):
        if uid := _series_uid(file):
            series[uid].append(file)
    return list(series.values())


def _series_uid(file: Path) -> str | None:
    import pydicom  # Slow to import, and most labs have no DICOM.

    try:
        header = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=["SeriesInstanceUID"])
        return str(header.SeriesInstanceUID) if header.file_meta.MediaStorageSOPClassUID == _WHOLE_SLIDE_CLASS else None
    except Exception:  # Opening it will say what is wrong.
        return str(file)
