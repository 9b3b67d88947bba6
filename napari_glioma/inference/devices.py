"""Where the encoder runs, and in what precision."""

from dataclasses import dataclass
from functools import cache

import torch

from napari_glioma.core.errors import GliomaError


@dataclass(frozen=True)
class Device:
    key: str
    label: str


def list_devices() -> list[Device]:
    devices = [Device("auto", "Automatic"), Device("cpu", "CPU")]
    for index in range(torch.cuda.device_count()):
        name = torch.cuda.get_device_name(index)
        devices.append(Device(f"cuda:{index}", f"GPU {index}: {name} ({_free_bytes(index) / 2**30:.1f} GB free)"))
    if torch.backends.mps.is_available():
        devices.append(Device("mps", "Apple GPU"))
    return devices


def choose_device(key: str) -> torch.device:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available = [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]
    if key in ("auto", "cuda") and gpus:
        key = gpus[_roomiest_gpu()]
    elif key == "auto":
        key = available[0]
    if key not in available:
        raise GliomaError(f"There is no device {key!r} here. Choose one of: auto, {', '.join(available)}.")
    return torch.device(key)


def choose_precision(device: torch.device, precision: str) -> torch.dtype:
    if precision not in ("auto", "fp32"):
        raise GliomaError(f"There is no precision {precision!r}. Choose auto or fp32.")
    if precision == "fp32":
        return torch.float32
    if device.type != "cpu":
        return torch.float16
    # Without the instructions, bf16 is emulated, and slower than fp32.
    abilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if abilities.get("avx512_bf16") or abilities.get("amx_bf16") else torch.float32


@cache
def _roomiest_gpu() -> int:
    """Chosen once. Our own use would make another look roomier for the next slide, until all of them were taken."""
    return max(range(torch.cuda.device_count()), key=_free_bytes)


def _free_bytes(index: int) -> int:
    """Through NVML: asking CUDA itself would put a context of several hundred MB on a GPU that nobody chose."""
    try:
        return torch.cuda.get_device_properties(index).total_memory - torch.cuda.device_memory_used(index)
    except Exception:  # NVML has errors of its own, and does not answer for a slice of a GPU.
        return torch.cuda.mem_get_info(index)[0]
