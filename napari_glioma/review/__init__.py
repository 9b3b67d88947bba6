"""What the pathologist decides: suggestions, regions, undo and autosave."""

from napari_glioma.review.marks import marks_from
from napari_glioma.review.review import Review
from napari_glioma.review.suggestions import Suggestion, suggest

__all__ = ["Review", "Suggestion", "marks_from", "suggest"]
