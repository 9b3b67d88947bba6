"""timm, imported in a way that cannot crash a process which already has a window.

timm imports triton, whose LLVM binds to the one that Mesa's OpenGL has loaded, and the process dies. Only where that
would happen, triton is made unimportable. torch then does without it, and nothing here uses it.
"""

import ctypes
import sys

if sys.platform == "linux" and hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]

import timm

__all__ = ["timm"]
