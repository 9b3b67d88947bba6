"""The identity of a slide's content. Saved reviews hang on it, so it must never change between versions."""

import hashlib
from pathlib import Path

_BLOCK = 64 * 1024
_WHOLE_FILE = 32 * 2**20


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
