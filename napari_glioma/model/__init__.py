"""From tensors to predictions: the encoder, the pyramid graph, the poolings, familiarity and the model folder."""

from napari_glioma.model.device import Device, list_devices
from napari_glioma.model.folder import Model, load_model

__all__ = ["Device", "Model", "list_devices", "load_model"]
