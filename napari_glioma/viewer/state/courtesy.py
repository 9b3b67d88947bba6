"""How the threads that load and run a model keep out of the window's way."""

import ctypes
import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

_NICENESS = 10
_SWITCH_SECONDS = 0.0002
_one_at_a_time = threading.Lock()


def give_way() -> None:
    """Let the window have a core before this thread and those that it starts. Only Linux can do that for a thread."""
    if sys.platform == "linux":
        os.nice(max(_NICENESS - os.nice(0), 0))


@contextmanager
def importing_quietly() -> Iterator[None]:
    """Around an import of torch, which keeps the interpreter busy for seconds.

    Each call into Qt gives up the interpreter, and would wait 5 ms to get it back. And a full garbage collection over
    napari's and torch's objects takes half a second, so they are set aside from it until the dock closes.
    """
    with _one_at_a_time:
        interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.disable()
        try:
            _open_torch_libraries()
            yield
        finally:
            gc.freeze()
            gc.enable()
            sys.setswitchinterval(interval)


def _open_torch_libraries() -> None:
    """As torch is about to, but without holding the interpreter. If it fails, torch will say why."""
    if sys.platform == "linux" and (torch := find_spec("torch")) and torch.origin:
        for name, scope in (("libtorch_global_deps.so", os.RTLD_GLOBAL), ("libtorch.so", os.RTLD_LOCAL)):
            ctypes.CDLL(None).dlopen(bytes(Path(torch.origin).with_name("lib") / name), os.RTLD_NOW | scope)
