"""The identities of a slide's file and of its pixels. Saved reviews hang on them, so they must never change."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_glioma.slide.resample import resample
from napari_glioma.slide.source import Level

_BLOCK = 64 * 1024
_WHOLE_FILE = 32 * 2**20
_FOLDER_FILES = 64
_WHOLE_LEVEL = 8 * 10**6
_PATCH, _PATCHES = 128, 12


def fingerprint(path: Path, pixels: int, companions_hash: str = "") -> str:
    """Hash a small file whole, and evenly spaced blocks of a large one, from its first byte to its last.

    In a compressed file, a change to one tile moves every byte after it. In one with a byte or more for each of
    its `pixels` nothing moves, so sixteen times as much is read.
    """
    size = path.stat().st_size
    blocks = 4096 if size >= pixels else 256
    digest = hashlib.sha256(f"{size}:{companions_hash}:".encode())
    with path.open("rb") as file:
        if size <= max(_WHOLE_FILE, blocks * _BLOCK):
            return hashlib.file_digest(file, lambda: digest).hexdigest()[:32]
        for block in range(blocks):
            file.seek((size - _BLOCK) * block // (blocks - 1))
            digest.update(file.read(_BLOCK))
    return digest.hexdigest()[:32]


def scene_fingerprint(of_file: str, key: str) -> str:
    return hashlib.sha256(f"{of_file}#{key}".encode()).hexdigest()[:32] if key else of_file


def folder_fingerprint(folder: Path, size: tuple[int, int]) -> str:
    """For an array that is stored as a file for each chunk: the names and sizes of all, and the content of some."""
    files = sorted((file.relative_to(folder).as_posix(), file) for file in folder.rglob("[0-9c]*") if file.is_file())
    digest = hashlib.sha256(f"{size}{[(name, file.stat().st_size) for name, file in files]}".encode())
    for _, file in files[:: len(files) // _FOLDER_FILES + 1]:
        digest.update(fingerprint(file, pixels=2**63).encode())
    return digest.hexdigest()[:32]


def pixel_id(levels: Sequence[Level]) -> tuple[str, bool]:
    """A hash of the size and the decoded pixels, and whether all of those that it takes in could be read.

    It takes in the whole of the finest level that is small enough, or else a grid of patches of the coarsest.
    """
    level = next((each for each in levels if each.width * each.height <= _WHOLE_LEVEL), levels[-1])
    size, count = (level.width, level.height), 1
    if level.width * level.height > _WHOLE_LEVEL:
        size, count = (min(level.width, _PATCH), min(level.height, _PATCH)), _PATCHES
    digest, is_whole = hashlib.sha256(f"{levels[0].width}x{levels[0].height}:".encode()), True
    x, y = level.downsample
    for top in np.linspace(0, level.height - size[1], count, dtype=int).tolist():
        for left in np.linspace(0, level.width - size[0], count, dtype=int).tolist():
            pixels, lost = resample(level, (left * x, top * y, (left + size[0]) * x, (top + size[1]) * y), size)
            digest.update(pixels.data)
            is_whole &= not lost.any()
    return digest.hexdigest()[:32], is_whole
