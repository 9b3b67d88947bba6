"""Glioma subtyping and evidence review for whole-slide H&E images."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from napari_glioma.analysis import analyze, examine
    from napari_glioma.core.errors import GliomaError
    from napari_glioma.model import load_model
    from napari_glioma.result import load_analysis
    from napari_glioma.slide import open_slide

__version__ = version("napari-glioma")
__all__ = ["GliomaError", "analyze", "examine", "load_analysis", "load_model", "open_slide"]

# Resolved on first use, because torch takes seconds to import and viewing a slide does not need it.
_HOMES = {
    "GliomaError": "core.errors",
    "analyze": "analysis",
    "examine": "analysis",
    "load_analysis": "result",
    "load_model": "model",
    "open_slide": "slide",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
