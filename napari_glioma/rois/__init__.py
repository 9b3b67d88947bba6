"""Regions and their files."""

from napari_glioma.rois.annotations import ARTEFACT, STANDARD_CLASSES, Annotations, RoiClass, new_class
from napari_glioma.rois.roi import Kind, Roi, Status, new_id, stable_id

__all__ = [
    "ARTEFACT",
    "STANDARD_CLASSES",
    "Annotations",
    "Kind",
    "Roi",
    "RoiClass",
    "Status",
    "new_class",
    "new_id",
    "stable_id",
]
