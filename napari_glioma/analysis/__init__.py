"""From a slide and a model to a result: tiling, embedding, the cache and questions about regions."""

from napari_glioma.analysis.examination import Examination, analyze, examine

__all__ = ["Examination", "analyze", "examine"]
