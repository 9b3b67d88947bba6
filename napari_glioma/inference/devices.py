"""Where an encoder can run. torch, which takes seconds to import, is asked only where there may be a GPU."""

import platform
import sys
from dataclasses import dataclass
from functools import cache

from napari_glioma.core.errors import GliomaError
from napari_glioma.inference import nvidia


@dataclass(frozen=True)
class Device:
    key: str
    label: str
    obstacle: str | None = None
    """A sentence on why it cannot be used, with the remedy."""


def list_devices() -> list[Device]:
    devices = [Device("auto", "Automatic"), Device("cpu", "CPU")]
    for index, gpu in enumerate(nvidia.gpus()):
        state = "cannot be used" if gpu.obstacle else f"{nvidia.free_bytes(index) / 2**30:.1f} GB free"
        devices.append(Device(f"cuda:{index}", f"GPU {index}: {gpu.name} ({state})", _obstacle(index)))
    if _has_apple_gpu():
        devices.append(Device("mps", "Apple GPU"))
    return devices


def choose_device(key: str) -> str:
    """The device that a user's choice stands for, as torch names it. "auto" passes over a card that cannot be used."""
    if key == "cpu":
        return key
    if key in ("auto", "cuda") and usable_gpus():
        return f"cuda:{_roomiest_gpu()}"
    available = [*(f"cuda:{index}" for index in usable_gpus()), *(["mps"] if _has_apple_gpu() else []), "cpu"]
    if key == "auto":
        return available[0]
    if key not in available:
        named = (index for index in range(len(nvidia.gpus())) if key in ("cuda", f"cuda:{index}"))
        cause = next(map(_obstacle, named), f"There is no device {key!r} here.")
        raise GliomaError(f"{cause} Choose one of: auto, {', '.join(available)}.")
    return key


def usable_gpus() -> list[int]:
    """CUDA's index of each."""
    return [index for index, gpu in enumerate(nvidia.gpus()) if not gpu.obstacle]


def _obstacle(index: int) -> str | None:
    gpu = nvidia.gpus()[index]
    return gpu.obstacle and f"GPU {index} ({gpu.name}) cannot be used. {gpu.obstacle}"


def _has_apple_gpu() -> bool:
    if (sys.platform, platform.machine()) != ("darwin", "arm64"):
        return False
    import torch

    return torch.backends.mps.is_available()


@cache
def _roomiest_gpu() -> int:
    """Chosen once. Our own use would make another look roomier for the next slide, until all of them were taken."""
    return max(usable_gpus(), key=nvidia.free_bytes)
