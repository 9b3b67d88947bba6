"""Where the product keeps things, and how it writes them."""

import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from napari_glioma.core.errors import GliomaError


def cache_folder() -> Path:
    """The home of whatever can be computed or fetched again."""
    return Path(os.environ.get("NAPARI_GLIOMA_CACHE") or platformdirs.user_cache_dir("napari-glioma", False))


def data_folder() -> Path:
    """The home of what users made, such as reviews. Nothing here is ever thrown away."""
    return Path(os.environ.get("NAPARI_GLIOMA_DATA") or platformdirs.user_data_dir("napari-glioma", False))


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its name only once it is whole and on disk."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise GliomaError(
            f"Could not write {path}: {error.strerror or error}. Check that the folder is writable and has free space."
        ) from error


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def prune(root: Path, most_bytes: int, keep: Collection[Path]) -> None:
    """Delete the least recently used folders of a cache, other than `keep`, until the rest fits."""
    entries = []
    for folder in root.glob("*"):
        with suppress(OSError):  # Another process may be pruning too.
            size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
            entries.append((folder.stat().st_mtime, size, folder))
    total = sum(size for _, size, _ in entries)
    for _, size, folder in sorted(entries):
        if total > most_bytes and folder not in keep:
            shutil.rmtree(folder, ignore_errors=True)
            total -= size
