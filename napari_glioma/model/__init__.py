"""What a model is: its card, encoder, pyramid graph, poolings and scope, and the folder that holds them."""

from napari_glioma.model.folder import Model, load_model

__all__ = ["Model", "load_model"]
