"""Regions and their files."""

from napari_glioma.rois.annotations import ARTEFACT, STANDARD_CLASSES, Annotations, RoiClass, new_class
from napari_glioma.rois.files import ANNOTATION_EXTENSIONS, FORMATS, destination, read_annotations, write_annotations
from napari_glioma.rois.roi import Kind, Roi, Status, new_id, stable_id

__all__ = [
    "ANNOTATION_EXTENSIONS",
    "ARTEFACT",
    "FORMATS",
    "STANDARD_CLASSES",
    "Annotations",
    "Kind",
    "Roi",
    "RoiClass",
    "Status",
    "destination",
    "new_class",
    "new_id",
    "read_annotations",
    "stable_id",
    "write_annotations",
]
