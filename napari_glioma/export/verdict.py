"""Which prediction an export may show."""

from napari_glioma.core.errors import GliomaError
from napari_glioma.result import Analysis, Prediction, TaskResult
from napari_glioma.rois import Annotations
from napari_glioma.slide import Slide


def verdict(
    slide: Slide, analysis: Analysis, prediction: Prediction | None, annotations: Annotations | None = None
) -> Prediction:
    """`prediction`, or else the whole slide's. A call that still counts tissue marked as artefact is withheld."""
    if analysis.provenance.slide_fingerprint != slide.fingerprint:
        raise GliomaError(f"This analysis is not of {slide.name}. Analyse the slide, then export again.")
    prediction = prediction or analysis.prediction
    artefacts = annotations.artefacts() if annotations else None
    if prediction != analysis.prediction or artefacts is None or not analysis.maps.finest.within(artefacts).any():
        return prediction
    reason = "The result was reached before regions were marked as artefact. Analyse again to leave them out."
    tasks = {name: TaskResult(probabilities=each.probabilities) for name, each in prediction.tasks.items()}
    return prediction.model_copy(update={"status": "withheld", "reason": reason, "tasks": tasks})


def percent(probability: float) -> str:
    """Never 0% or 100%, which no model can claim."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"
