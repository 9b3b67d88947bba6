"""Where an encoder can run. torch, which takes seconds to import, is asked only where there may be a GPU."""

import platform
import sys
from dataclasses import dataclass
from functools import cache

from napari_glioma.core.errors import GliomaError


@dataclass(frozen=True)
class Device:
    key: str
    label: str


def list_devices() -> list[Device]:
    devices = [Device("auto", "Automatic"), Device("cpu", "CPU")]
    for index, name in enumerate(cuda_gpus()):
        devices.append(Device(f"cuda:{index}", f"GPU {index}: {name} ({_free_bytes(index) / 2**30:.1f} GB free)"))
    if _has_apple_gpu():
        devices.append(Device("mps", "Apple GPU"))
    return devices


def choose_device(key: str) -> str:
    """The device that a user's choice stands for, as torch names it."""
    if key == "cpu":
        return key
    gpus = [f"cuda:{index}" for index in range(len(cuda_gpus()))]
    available = [*gpus, *(["mps"] if _has_apple_gpu() else []), "cpu"]
    if key in ("auto", "cuda") and gpus:
        key = gpus[_roomiest_gpu()]
    elif key == "auto":
        key = available[0]
    if key not in available:
        raise GliomaError(f"There is no device {key!r} here. Choose one of: auto, {', '.join(available)}.")
    return key


@cache
def cuda_gpus() -> tuple[str, ...]:
    """The name of each GPU that torch can reach."""
    if not _has_nvidia_driver():
        return ()
    import torch

    return tuple(torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count()))


def _has_nvidia_driver() -> bool:
    if sys.platform == "darwin":
        return False
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return False
    return True


def _has_apple_gpu() -> bool:
    if (sys.platform, platform.machine()) != ("darwin", "arm64"):
        return False
    import torch

    return torch.backends.mps.is_available()


@cache
def _roomiest_gpu() -> int:
    """Chosen once. Our own use would make another look roomier for the next slide, until all of them were taken."""
    return max(range(len(cuda_gpus())), key=_free_bytes)


def _free_bytes(index: int) -> int:
    """Through NVML: asking CUDA itself would put a context of several hundred MB on a GPU that nobody chose."""
    import torch

    try:
        return torch.cuda.get_device_properties(index).total_memory - torch.cuda.device_memory_used(index)
    except Exception:  # NVML has errors of its own, and does not answer for a slice of a GPU.
        return torch.cuda.mem_get_info(index)[0]
