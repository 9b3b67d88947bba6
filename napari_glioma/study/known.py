"""The slides that this computer has opened: what is at each path, and where each was last seen. It is only a cache."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from napari_glioma.core.files import cache_folder
from napari_glioma.slide import Slide, slide_file

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class KnownSlide:
    path: str
    stamp: str
    """The file's size and time, which tell whether it is still the same."""
    name: str
    fingerprint: str
    scenes: list[str]
    """The paths of the file's scenes, if `path` names a file of several."""


def note(slide: Slide) -> KnownSlide:
    """Remember where `slide` is."""
    path = slide.path.absolute()
    scenes = [str(each.absolute()) for each in slide.scenes] if slide_file(path) == path else []
    known = KnownSlide(str(path), _stamp(path), slide.name, slide.fingerprint, scenes)
    _write(_by_path(path), known)
    _write(_by_content(slide.fingerprint), known)
    return known


def note_stand_in(fingerprint: str, known: KnownSlide) -> None:
    """Let a file with the same pixels be found in place of the slide with this fingerprint."""
    _write(_by_content(fingerprint), known)


def known_at(path: Path) -> KnownSlide | None:
    return _read(_by_path(path))


def last_seen(fingerprint: str) -> KnownSlide | None:
    return _read(_by_content(fingerprint))


def _write(file: Path, known: KnownSlide) -> None:
    if _read(file) != known:
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps({"format_version": _FORMAT_VERSION, **asdict(known)}))


def _read(file: Path) -> KnownSlide | None:
    try:
        stored = json.loads(file.read_bytes())
        known = KnownSlide(**stored) if stored.pop("format_version") == _FORMAT_VERSION else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    return known if known and known.stamp and known.stamp == _stamp(Path(known.path)) else None


def _stamp(path: Path) -> str:
    try:
        status = slide_file(path).stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def _by_path(path: Path) -> Path:
    return cache_folder() / "slides" / f"at-{hashlib.sha256(os.fsencode(path)).hexdigest()[:32]}.json"


def _by_content(fingerprint: str) -> Path:
    return cache_folder() / "slides" / f"{fingerprint}.json"
