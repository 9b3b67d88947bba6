"""Which back end runs an encoder."""

from functools import lru_cache

from napari_glioma.core.errors import GliomaError
from napari_glioma.inference.backend import Backend
from napari_glioma.inference.devices import choose_device
from napari_glioma.inference.onnx_backend import OnnxBackend
from napari_glioma.model.encoder import Encoder


def backend_for(encoder: Encoder, device: str = "auto", precision: str = "auto") -> Backend:
    """The quickest back end that the device has or, with the precision "fp32", the reference."""
    if precision not in ("auto", "fp32"):
        raise GliomaError(f"There is no precision {precision!r}. Choose auto or fp32.")
    return _ready(encoder, choose_device(device), precision == "fp32")


@lru_cache(maxsize=3)
def _ready(encoder: Encoder, device: str, exact: bool) -> Backend:
    if encoder.int8 and device == "cpu" and not exact:
        return OnnxBackend(encoder, encoder.int8)
    from napari_glioma.inference.torch_backend import TorchBackend  # torch takes seconds to import.

    return TorchBackend(encoder, device, exact)
