"""What leaves the program: regions, pictures, maps, the overview and the report."""

from napari_glioma.export.overview import export_overview
from napari_glioma.export.pictures import export_pictures
from napari_glioma.export.red_cell import SCALE_CHECK_CAPTION, scale_check
from napari_glioma.export.regions import EXPORT_FORMATS, convert, export_regions
from napari_glioma.export.report import export_report
from napari_glioma.export.tiles import export_maps

__all__ = [
    "EXPORT_FORMATS",
    "SCALE_CHECK_CAPTION",
    "convert",
    "export_maps",
    "export_overview",
    "export_pictures",
    "export_regions",
    "export_report",
    "scale_check",
]
