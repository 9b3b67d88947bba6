"""What the pathologist decides: suggestions, regions, undo and autosave, and every export."""

from napari_glioma.review.review import Review

__all__ = ["Review"]
