"""Which maps the user wants to see, and how."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from psygnal import Signal

from napari_glioma.core.scale import objective_for
from napari_glioma.core.task import Task
from napari_glioma.maps import MAPS, MapChoice, MapLayer, MapSource, draw
from napari_glioma.result import Maps
from napari_glioma.session.analyser import Analyser
from napari_glioma.session.questions import Questions
from napari_glioma.session.regions import Regions

NO_MAP = "none"
UNREADABLE = "unreadable"
"""This map is not chosen: it shows by itself whenever there is such tissue."""
CHOSEN = "chosen"
LayerKey = str | MapChoice
"""`CHOSEN`, `UNREADABLE`, or a pin."""


@dataclass(frozen=True)
class Preferences:
    """They outlast the slide. Where the next analysis lacks what they name, `Display.choice` gives the nearest."""

    name: str = "attention"
    scale: int | None = -1
    """An index into the scales, coarsest first, or None to follow the zoom."""
    head: int | None = None
    task: str = ""
    class_name: str | None = None
    opacity: float = 0.6
    hidden: bool = False
    side_by_side: bool = False
    pins: tuple[MapChoice, ...] = ()


class Display:
    changed = Signal()
    faded = Signal()
    """Only the opacity has changed."""

    def __init__(self, regions: Regions, analyser: Analyser, questions: Questions) -> None:
        self.preferences = Preferences()
        self._regions, self._analyser, self._questions = regions, analyser, questions
        self._magnification = 1.0
        self._under_review: shapely.Geometry | None = None
        regions.changed.connect(self._on_regions)
        analyser.changed.connect(self._on_analysis)
        questions.mapped.connect(self._show_answer)

    @property
    def source(self) -> MapSource | None:
        source, questions = self._analyser.map_source, self._questions
        if source is None or self._analyser.analysing:
            return source
        colours = {each.name: each.colour for each in self._regions.annotations.classes}
        return replace(source, similarity=questions.similarity, class_map=questions.class_map, class_colours=colours)

    @property
    def maps(self) -> Maps | None:
        return source.maps if (source := self._analyser.map_source) else None

    @property
    def names(self) -> list[str]:
        """The maps that can be chosen."""
        source = self.source
        available = [name for name, each in MAPS.items() if source and each.available(source) and name != UNREADABLE]
        return [*(available or ["attention"]), NO_MAP]

    @property
    def task(self) -> Task | None:
        tasks = self._analyser.result.tasks if self._analyser.result else ()
        return next((task for task in tasks if task.name == self.preferences.task), tasks[0] if tasks else None)

    @property
    def choice(self) -> MapChoice:
        wanted, maps, task, result = self.preferences, self.maps, self.task, self._analyser.result
        return MapChoice(
            wanted.name if wanted.name in self.names else "attention",
            self._scale(maps) if maps else 0,
            wanted.head if maps and wanted.head is not None and wanted.head < maps.heads else None,
            result.tasks.index(task) if result and task else 0,
            wanted.class_name if task and wanted.class_name in task.classes else None,
        )

    @property
    def opacity(self) -> float:
        """A map that is not opaque thins out from 5x up, where the cells beneath it start to matter."""
        return self.preferences.opacity ** float(np.interp(np.log2(self._magnification / 5), (0, 1), (1, 3)))

    @property
    def pin(self) -> MapChoice:
        """The pin that would hold the attention that is chosen now."""
        return MapChoice("attention", self.choice.scale, self.choice.head)

    def layers(self) -> dict[LayerKey, MapLayer]:
        """The maps to lay over the slide. They leave out the suggestion under review, so that it can be judged."""
        source, choice, pins = self.source, self.choice, self.preferences.pins
        if source is None or self.preferences.hidden:
            return {}
        scales, heads = len(source.maps.attention), source.maps.heads
        drawn = {pin: draw(source, pin) for pin in pins if pin.scale < scales and (pin.head or 0) < heads}
        layers: dict[LayerKey, MapLayer] = {pin: replace(it, title=f"Pinned: {it.title}") for pin, it in drawn.items()}
        if choice.name != NO_MAP and not (choice.name == "attention" and self.pin in pins):
            layers[CHOSEN] = draw(source, choice)
        if MAPS[UNREADABLE].available(source) and choice.name != "use":
            layers[UNREADABLE] = draw(source, MapChoice(UNREADABLE))
        return {key: _without(layer, self._under_review) for key, layer in layers.items()}

    def choose(self, **changes: Any) -> None:
        """Change some preferences. Asking for a map brings back the overlays."""
        if changes.keys() & {"name", "scale", "head", "class_name"}:
            changes["hidden"] = False
        if (preferences := replace(self.preferences, **changes)) != self.preferences:
            self.preferences = preferences
            self.changed.emit()

    def toggle_pin(self, pin: MapChoice | None = None) -> None:
        pin, pins = pin or self.pin, self.preferences.pins
        self.choose(pins=tuple(each for each in pins if each != pin) if pin in pins else (*pins, pin))

    def follow(self, magnification: float) -> None:
        """Take note of the objective power at which the slide is seen."""
        choice, opacity = self.choice, self.opacity
        self._magnification = magnification
        if self.choice != choice:
            self.changed.emit()
        elif self.opacity != opacity:
            self.faded.emit()

    def _scale(self, maps: Maps) -> int:
        if self.preferences.scale is not None:
            return self.preferences.scale % len(maps.attention)
        powers = np.array([objective_for(each.fields.scale.field_um) for each in maps.attention])
        return int(np.abs(np.log(powers / self._magnification)).argmin())

    def _on_regions(self) -> None:
        if self._note_region_under_review():
            self.changed.emit()

    def _on_analysis(self) -> None:
        self._note_region_under_review()
        self.changed.emit()

    def _note_region_under_review(self) -> bool:
        """Says whether it is another one."""
        roi, before = self._regions.selected, self._under_review
        self._under_review = roi.geometry if roi and roi.status != "confirmed" else None
        return self._under_review != before

    def _show_answer(self, name: str) -> None:
        self.preferences = replace(self.preferences, name=name, hidden=False)
        self.changed.emit()


def _without(layer: MapLayer, region: shapely.Geometry | None) -> MapLayer:
    if region is None:
        return layer
    return replace(layer, values=np.where(layer.fields.within(region), np.nan, layer.values))
