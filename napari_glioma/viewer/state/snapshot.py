"""All that an export needs, which stays as it is while the user carries on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from napari_glioma.core.progress import Progress
from napari_glioma.result import Analysis, Marks, Prediction
from napari_glioma.result.use import NOWHERE
from napari_glioma.rois import Annotations
from napari_glioma.slide import Slide
from napari_glioma.viewer.state.analyser import Analyser
from napari_glioma.viewer.state.engine import Engine
from napari_glioma.viewer.state.session import Opened

if TYPE_CHECKING:
    from napari_glioma.analysis import Examination

MOST_ASKED = 300


@dataclass(frozen=True)
class Snapshot:
    slide: Slide
    annotations: Annotations
    conclusion: str
    analysis: Analysis | None
    call: Prediction | None
    engine: Engine
    examination: "Examination | None"

    @classmethod
    def of(cls, opened: Opened, analyser: Analyser) -> Self:
        review = opened.review
        state = (analyser.analysis, analyser.call, analyser.engine, analyser.examined)
        return cls(opened.slide, review.annotations(), review.conclusion, *state)

    def region_calls(self, progress: Progress) -> dict[str, Prediction]:
        """By id, what each area that a person drew is alone. After reopening, this has to load the model."""
        rois = self.annotations.rois
        drawn = [roi for roi in rois if roi.geometry.area and not roi.reason and not roi.is_artefact][:MOST_ASKED]
        if not (drawn and self.analysis):
            return {}
        examination = self.examination or self.engine.examine(self.slide, progress, like=self.analysis)
        artefacts, calls = self.annotations.artefacts(), {}
        for done, roi in enumerate(drawn):
            progress("Asking about the regions", done, len(drawn))
            calls[roi.id] = examination.region(roi.geometry, Marks(left_out=artefacts or NOWHERE))
        return calls
