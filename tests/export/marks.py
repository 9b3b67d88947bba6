from dataclasses import replace

import numpy as np
import shapely

from napari_glioma.result import Use


def leaving_out(analysis, *rois, known_glioma=False):
    """The analysis as it would be with the fields under these regions marked."""
    marked = analysis.maps.finest.within(shapely.union_all([roi.geometry for roi in rois]))
    return replace(
        analysis,
        maps=replace(analysis.maps, use=np.where(marked, np.uint8(Use.MARKED), analysis.maps.use)),
        prediction=analysis.prediction.model_copy(update={"known_glioma": known_glioma}),
    )
