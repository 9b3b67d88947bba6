"""Regions and their files."""

from napari_glioma.rois.annotations import ARTEFACT, STANDARD_CLASSES, Annotations, RoiClass, new_class
from napari_glioma.rois.files import FORMATS, destination, read_annotations, write_annotations
from napari_glioma.rois.placement import SlideFrame, doubts
from napari_glioma.rois.roi import Kind, Roi, Status, geometries, new_id, stable_id
from napari_glioma.rois.unpacking import ANNOTATION_EXTENSIONS, is_annotation_file

__all__ = [
    "ANNOTATION_EXTENSIONS",
    "ARTEFACT",
    "FORMATS",
    "STANDARD_CLASSES",
    "Annotations",
    "Kind",
    "Roi",
    "RoiClass",
    "SlideFrame",
    "Status",
    "destination",
    "doubts",
    "geometries",
    "is_annotation_file",
    "new_class",
    "new_id",
    "read_annotations",
    "stable_id",
    "write_annotations",
]
