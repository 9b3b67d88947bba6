"""Moving about the slide, in its own pixels and in objective powers."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from psygnal import Signal

from napari_glioma.session.slides import Slides
from napari_glioma.viewer.adapter import NapariAdapter

POWERS = (5, 10, 20, 40)
POWER_PER_ZOOM = 10 / 0.99
"""10x is one screen pixel a µm. Exactly there napari turns to a finer level, so every power is aimed 1% low."""


class Camera:
    moved = Signal()

    def __init__(self, adapter: NapariAdapter, slides: Slides) -> None:
        self._slides, self._viewer, self._camera = slides, adapter.viewer, adapter.viewer.scene.camera
        for event in (self._camera.events.zoom, self._camera.events.center, self._viewer.canvas.events.size):
            adapter.on(event, self.moved.emit)

    @property
    def faces_the_slide(self) -> bool:
        """In a napari of the user's own, they may have turned to 3-D, or to axes that are not the slide's."""
        dims = self._viewer.dims
        return sorted(dims.displayed) == [dims.ndim - 2, dims.ndim - 1] and dims.ndisplay == 2

    @property
    def power(self) -> float | None:
        return self._camera.zoom * POWER_PER_ZOOM if self._slides.spacing else None

    @property
    def pixel(self) -> NDArray[np.float64]:
        """The width and height of a screen pixel, in slide pixels."""
        return 1 / (self._camera.zoom * self._spacing)

    @property
    def centre(self) -> tuple[float, float]:
        x, y = self._xy(self._camera.center[1:]) / self._spacing
        return float(x), float(y)

    @property
    def viewport(self) -> NDArray[np.float64]:
        """Left, top, right and bottom."""
        half = self.pixel * self._xy(self._viewer.canvas.size) / 2
        return np.concatenate([self.centre - half, self.centre + half])

    @property
    def sees_all(self) -> bool:
        slide, (left, top, right, bottom) = self._slides.slide, self.viewport
        return slide is not None and max(left, top, slide.width - right, slide.height - bottom) <= 0

    def on_slide(self, world: tuple[float, ...]) -> tuple[float, float]:
        x, y = (world[-1], world[-2]) / self._spacing
        return float(x), float(y)

    def look_at(self, x: float, y: float) -> None:
        self._camera.center = (0, *self._xy((x, y) * self._spacing))

    def magnify(self, power: float) -> None:
        if self._slides.spacing:
            self._camera.zoom = power / POWER_PER_ZOOM

    def step(self, by: int) -> None:
        """To the next power up or down, in steps of two."""
        if power := self.power:
            steps = np.round(np.log2(power / POWERS[0]), 2)
            self.magnify(POWERS[0] * 2 ** (np.floor(steps) + 1 if by > 0 else np.ceil(steps) - 1))
        else:
            self._camera.zoom *= 2.0**by

    def pan(self, right: int, down: int) -> None:
        """By half a screen."""
        self.look_at(*(self.centre + (self.viewport[2:] - self.centre) * (right, down)))

    def frame(self, box: tuple[float, float, float, float], fill: float = 0.6) -> None:
        """Show a box, at no more than the highest power."""
        left, top, right, bottom = box
        size = np.maximum((right - left, bottom - top), 1) * self._spacing
        self._camera.zoom = min(fill * np.min(self._xy(self._viewer.canvas.size) / size), POWERS[-1] / POWER_PER_ZOOM)
        self.look_at((left + right) / 2, (top + bottom) / 2)

    def visit(self, box: tuple[float, float, float, float], power: float) -> None:
        self.frame(box)
        self.magnify(power)

    def fit(self) -> None:
        if slide := self._slides.slide:
            self.frame((0, 0, slide.width, slide.height), fill=0.96)

    def _xy(self, pair: ArrayLike) -> NDArray[np.float64]:
        """From the screen's (down, across) to the slide's (x, y), or back. With swapped axes they are the same."""
        *_, down, across = self._viewer.dims.displayed
        return np.array(pair, float)[:: -1 if down < across else 1]

    @property
    def _spacing(self) -> NDArray[np.float64]:
        return np.array(self._slides.spacing or (1.0, 1.0))
