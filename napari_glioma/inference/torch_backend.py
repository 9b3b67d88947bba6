"""An encoder in torch: on a GPU, as the fp32 reference, and wherever it has no int8 form."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from napari_glioma.core.errors import GliomaError
from napari_glioma.inference.backend import Backend
from napari_glioma.model.encoder import Encoder
from napari_glioma.model.network import load_network

_GPU_BATCH_PIXELS = 64 * 256**2
_GPU_BYTES_PER_PIXEL = 1024
"""A generous guess at activations. Where it is too low, the batch is halved."""
_NAMES = {torch.float32: "fp32", torch.bfloat16: "bf16", torch.float16: "fp16"}


def quickest_dtype(device: str) -> torch.dtype:
    if device != "cpu":
        return torch.float16
    # Without the instructions, bf16 is emulated, and slower than fp32.
    abilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if abilities.get("avx512_bf16") or abilities.get("amx_bf16") else torch.float32


@contextmanager
def one_core() -> Iterator[None]:
    """For this thread alone. `torch.set_num_threads` would reach the rest of napari, or of a user's script."""
    torch.get_num_threads()  # A thread's first call into torch sets its count, and would undo the limit.
    with _openmp().limit(limits=1):
        yield


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


class TorchBackend(Backend):
    """On a GPU each thread has a stream, so one's copies overlap another's compute."""

    def __init__(self, encoder: Encoder, device: str, exact: bool) -> None:
        dtype = torch.float32 if exact else quickest_dtype(device)
        super().__init__(encoder, device, _NAMES[dtype])
        self._on_cuda = device.startswith("cuda")
        self._network = load_network(encoder).to(device)
        # A deep transformer's sums can outgrow fp16, so it is run as its authors run it, with its sums in fp32.
        self._mixed = dtype == torch.float16 and encoder.card.tiles is not None
        if exact and self._on_cuda and encoder.card.tiles is None:
            # cuDNN would round fp32 convolutions to TF32, and torch's only switch for that is for the whole process.
            self._network.network.to(torch.float64)
        elif not self._mixed:
            self._network.network.to(dtype)
        self.features = self._network.features
        self.versions = {"torch": str(torch.__version__), "timm": timm.__version__}
        self._local = threading.local()
        if self._on_cuda:
            self.threads = min(self.threads, 16)
            free, _ = torch.cuda.mem_get_info(device)
            self.batch_pixels = min(free // self.threads // _GPU_BYTES_PER_PIXEL, _GPU_BATCH_PIXELS)
            torch.cuda.synchronize(device)  # The weights have to arrive before other streams use them.
        elif device == "mps":
            self.threads, self.batch_pixels = 1, 8 * self.batch_pixels  # Metal's queue is not thread-safe.

    def encode(self, windows: NDArray[np.uint8], fields: int) -> NDArray[np.float32]:
        features = np.empty((len(windows), fields, fields, self.features), np.float32)
        area, done = windows.shape[1] * windows.shape[2], 0
        while done < len(windows):
            batch = windows[done : done + max(self.batch_pixels // area, 1)]
            try:
                features[done : done + len(batch)] = self._encode_batch(batch, fields)
                done += len(batch)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise GliomaError(
                        f"{self.device} is out of memory. Free some, or choose another device."
                    ) from error
                self.batch_pixels = len(batch) * area // 2
        if not (np.abs(features) <= np.finfo(np.float16).max).all():
            raise GliomaError(f"The encoder's features overflowed in {self.precision}. Try --precision fp32.")
        return features

    def _encode_batch(self, windows: NDArray[np.uint8], fields: int) -> NDArray[np.float32]:
        mixed = torch.autocast(torch.device(self.device).type, torch.float16) if self._mixed else nullcontext()
        with one_core(), torch.inference_mode(), mixed, self._own_stream():
            pixels = torch.from_numpy(windows)
            if self._on_cuda:
                pixels = pixels.pin_memory().to(self.device, non_blocking=True)
            return self._network(pixels.to(self.device), fields).cpu().numpy()

    def _own_stream(self) -> AbstractContextManager:
        if not self._on_cuda:
            return nullcontext()
        torch.cuda.set_device(self.device)  # A new thread starts on GPU 0, and would put a context there.
        if not hasattr(self._local, "stream"):
            self._local.stream = torch.cuda.Stream(self.device)
        return torch.cuda.stream(self._local.stream)
