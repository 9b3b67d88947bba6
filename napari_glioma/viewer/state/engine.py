"""The chosen model on the chosen device. All of it is slow and imports torch, so it is only ever called in a lane."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.progress import Progress
from napari_glioma.result import Analysis
from napari_glioma.slide import Slide
from napari_glioma.viewer.state.courtesy import give_way, importing_quietly

if TYPE_CHECKING:
    from napari_glioma.analysis import Examination
    from napari_glioma.model import Model


class Engine:
    def __init__(self, folder: Path | None = None, device: str = "auto") -> None:
        self.folder, self.device = folder, device
        self._model: Model | None = None
        self._turn = Lock()

    @property
    def loaded(self) -> bool:
        return self._model is not None

    def name(self, progress: Progress) -> str:
        with self._loaded(progress) as model:
            return model.card.name

    def examine(self, slide: Slide, progress: Progress, like: Analysis | None = None, **watch: Any) -> "Examination":
        """Analyse a slide. With `like`, only get that analysis ready for questions, which no other model can do."""
        with self._loaded(progress) as model:
            from napari_glioma.analysis import examine

            if like and like.provenance.model_fingerprint != model.fingerprint:
                raise GliomaError(
                    f"This result is from another model ({like.provenance.model_name}). "
                    "Choose that model, or analyse the slide again."
                )
            return examine(slide, model, device=self.device, progress=progress, **watch)

    @contextmanager
    def _loaded(self, progress: Progress) -> Iterator["Model"]:
        while not self._turn.acquire(timeout=0.1):
            progress("Waiting for another slide", 0, 0)
        try:
            give_way()
            if self._model is None:
                progress("Loading the model", 0, 0)
                self._model = _load(self.folder)
            yield self._model
        finally:
            self._turn.release()


def _load(folder: Path | None) -> "Model":
    with importing_quietly():
        from napari_glioma.model import load_model

        return load_model(folder)


def devices() -> list[tuple[str, str]]:
    """The label and key of each device."""
    with importing_quietly():
        from napari_glioma.inference.devices import list_devices

    return [(device.label, device.key) for device in list_devices()]
