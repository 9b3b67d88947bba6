"""From tensors to predictions: the encoder, the pyramid graph, the poolings, familiarity and the model folder."""

from napari_glioma.model.folder import Model, load_model

__all__ = ["Model", "load_model"]
