"""Maps as named layers of per-field values, each with one colouring and one legend, for the viewer and the exports."""

from napari_glioma.maps.definitions import (
    MAPS,
    MapChoice,
    MapDefinition,
    MapSource,
    cellularity,
    draw,
    head_name,
    main_maps,
)
from napari_glioma.maps.layer import Gradient, Legend, MapLayer

__all__ = [
    "MAPS",
    "Gradient",
    "Legend",
    "MapChoice",
    "MapDefinition",
    "MapLayer",
    "MapSource",
    "cellularity",
    "draw",
    "head_name",
    "main_maps",
]
