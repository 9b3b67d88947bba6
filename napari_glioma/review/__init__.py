"""What the pathologist decides: suggestions, regions, undo and autosave, and every export."""

from napari_glioma.review.overview import export_overview
from napari_glioma.review.pictures import export_pictures
from napari_glioma.review.regions import EXPORT_FORMATS, convert, export_regions
from napari_glioma.review.report import export_report
from napari_glioma.review.review import Review
from napari_glioma.review.suggestions import Suggestion, suggest
from napari_glioma.review.tiles import export_maps

__all__ = [
    "EXPORT_FORMATS",
    "Review",
    "Suggestion",
    "convert",
    "export_maps",
    "export_overview",
    "export_pictures",
    "export_regions",
    "export_report",
    "suggest",
]
