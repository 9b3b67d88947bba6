"""An encoder made ready on one device."""

import copy
import os
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from napari_glioma.core.errors import GliomaError
from napari_glioma.model.encoder import Encoder
from napari_glioma.model.fusion import optimised
from napari_glioma.model.winograd import WinogradConvolution

_CPU_BATCH_PIXELS = 2 * 256**2
"""Larger batches fall out of the processor's cache."""
_WINOGRAD_BATCH_PIXELS = 4 * 256**2
"""Its kernels are four times as large, and fetching them has to pay."""
_GPU_BATCH_PIXELS = 64 * 256**2
_GPU_BYTES_PER_PIXEL = 1024
"""A generous guess at activations. Where it is too low, the batch is halved."""


class Runner:
    """Called from `threads` threads at once, each of which reads its own pixels in between.

    On a CPU each has a core to itself. On a GPU each has a stream, so one's copies overlap another's compute.
    """

    def __init__(self, encoder: Encoder, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        self._original, self.card, self.features = encoder, encoder.card, encoder.features
        network = optimised(encoder.network, device, dtype)
        self._encoder = copy.deepcopy(encoder, {id(encoder.network): network}).to(device)
        self._encoder.dtype = dtype
        self._local = threading.local()
        self.threads, self.batch_pixels = torch.get_num_threads(), _CPU_BATCH_PIXELS
        if any(isinstance(module, WinogradConvolution) for module in network.modules()):
            self.batch_pixels = _WINOGRAD_BATCH_PIXELS
        elif device.type == "cuda":
            self.threads = min(os.cpu_count() or 1, 16)
            free, _ = torch.cuda.mem_get_info(device)
            self.batch_pixels = min(free // self.threads // _GPU_BYTES_PER_PIXEL, _GPU_BATCH_PIXELS)
            if dtype == torch.float32:
                torch.backends.cudnn.allow_tf32 = False  # Or the reference would be rounded as coarsely as fp16.
            torch.cuda.synchronize(device)  # The weights have to arrive before other streams use them.
        elif device.type == "mps":
            self.threads, self.batch_pixels = 1, 8 * _CPU_BATCH_PIXELS  # Metal's queue is not thread-safe.

    @property
    def precision(self) -> str:
        return {torch.float32: "fp32", torch.bfloat16: "bf16", torch.float16: "fp16"}[self.dtype]

    @cached_property
    def exact(self) -> "Runner":
        """The same in fp32."""
        return self if self.dtype == torch.float32 else Runner(self._original, self.device, torch.float32)

    def blocks_per_batch(self, side: int) -> int:
        """Two passes' worth, so that the coarser scales' small windows still come several at a time."""
        return max(2 * self.batch_pixels // side**2, 1)

    def __call__(self, windows: NDArray[np.uint8], fields: int) -> NDArray[np.float32]:
        """As `Encoder.forward`, for any number of windows."""
        features = np.empty((len(windows), fields, fields, self.features), np.float32)
        area, done = windows.shape[1] * windows.shape[2], 0
        while done < len(windows):
            batch = windows[done : done + max(self.batch_pixels // area, 1)]
            try:
                features[done : done + len(batch)] = self._encode(batch, fields)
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

    def _encode(self, windows: NDArray[np.uint8], fields: int) -> NDArray[np.float32]:
        with torch.inference_mode(), self._own_stream():
            pixels = torch.from_numpy(windows)
            if self.device.type == "cuda":
                pixels = pixels.pin_memory().to(self.device, non_blocking=True)
            return self._encoder(pixels.to(self.device), fields).cpu().numpy()

    def _own_stream(self) -> AbstractContextManager:
        if self.device.type != "cuda":
            return nullcontext()
        torch.cuda.set_device(self.device)  # A new thread starts on GPU 0, and would put a context there.
        if not hasattr(self._local, "stream"):
            self._local.stream = torch.cuda.Stream(self.device)
        return torch.cuda.stream(self._local.stream)
