"""Locks between processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.progress import Notify

_QUIET_SECONDS = 1.0
_MOST_SECONDS = 20.0


@contextmanager
def locked(path: Path, subject: str, notify: Notify) -> Iterator[None]:
    """Hold the lock file at `path`, which guards `subject`. A wait is announced, and does not last for ever."""
    from filelock import FileLock, Timeout  # Slow to import, and a run that changes nothing needs no lock.

    lock, held = FileLock(path), f"Another napari-glioma holds the lock on {subject}."
    try:
        try:
            lock.acquire(_QUIET_SECONDS)
        except Timeout:
            notify(f"{held} Waiting up to {_MOST_SECONDS:g} s.")
            lock.acquire(_MOST_SECONDS)
    except Timeout as error:
        raise GliomaError(f"{held} Let it finish or stop it, then run this again.") from error
    try:
        yield
    finally:
        lock.release()
