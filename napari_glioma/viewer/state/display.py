"""Which maps the user wants to see, and how."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import shapely
from psygnal import Signal

from napari_glioma.core.scale import objective_for
from napari_glioma.core.task import Task
from napari_glioma.viewer.state import pictures
from napari_glioma.viewer.state.analyser import Analyser
from napari_glioma.viewer.state.pictures import Picture
from napari_glioma.viewer.state.questions import Questions
from napari_glioma.viewer.state.session import Session

KINDS = {
    "attention": "Attention",
    "predictions": "Predictions",
    "uncertainty": "Uncertainty",
    "unfamiliar": "Unfamiliar tissue",
    "tissue": "Tissue mask",
    "similarity": "Similar tissue",
    "classes": "Your classes",
    "none": "No map",
}


class Slot(NamedTuple):
    """A map that has a layer of its own."""

    kind: str
    scale: int | None = None
    head: int | None = None


@dataclass(frozen=True)
class Choice:
    kind: str = "attention"
    scale: int | None = -1
    """An index into the scales, coarsest first, or None to follow the zoom."""
    head: int | None = None
    task: str = ""
    class_name: str | None = None
    opacity: float = 0.6
    hidden: bool = False
    side_by_side: bool = False
    pins: tuple[Slot, ...] = ()


class Display:
    """The choice outlasts the slide. Where the next analysis lacks what it names, the properties give the nearest."""

    changed = Signal()
    faded = Signal()
    """Only the opacity has changed."""

    def __init__(self, session: Session, analyser: Analyser, questions: Questions) -> None:
        self.choice = Choice()
        self._session, self._analyser, self._questions = session, analyser, questions
        self._magnification = 1.0
        self._peephole: shapely.Geometry | None = None
        for signal in (session.selection_changed, session.review_changed, session.slide_changed):
            signal.connect(self._on_selection)
        analyser.maps_changed.connect(self.changed.emit)
        questions.similarity_found.connect(lambda: self._show_anew("similarity"))
        questions.classes_mapped.connect(lambda: self._show_anew("classes"))

    @property
    def kinds(self) -> list[str]:
        if not self._analyser.finished:
            return ["attention", "none"]
        answers = {"similarity": self._questions.similarity, "classes": self._questions.class_map}
        return [kind for kind in KINDS if answers.get(kind, True) is not None]

    @property
    def kind(self) -> str:
        return self.choice.kind if self.choice.kind in self.kinds else "attention"

    @property
    def scale(self) -> int:
        if not (maps := self._analyser.maps):
            return 0
        if self.choice.scale is not None:
            return self.choice.scale % len(maps.attention)
        powers = np.array([objective_for(each.fields.scale.field_um) for each in maps.attention])
        return int(np.abs(np.log(powers / self._magnification)).argmin())

    @property
    def head(self) -> int | None:
        maps, head = self._analyser.maps, self.choice.head
        return head if maps and head is not None and head < maps.heads else None

    @property
    def task(self) -> Task | None:
        tasks = self._analyser.analysis.tasks if self._analyser.analysis else ()
        return next((task for task in tasks if task.name == self.choice.task), tasks[0] if tasks else None)

    @property
    def class_name(self) -> str | None:
        return self.choice.class_name if self.task and self.choice.class_name in self.task.classes else None

    @property
    def opacity(self) -> float:
        """A map that is not opaque thins out from 5x up, where the cells beneath it start to matter."""
        return self.choice.opacity ** float(np.interp(np.log2(self._magnification / 5), (0, 1), (1, 3)))

    @property
    def pin(self) -> Slot:
        """The pin that would hold the attention that is chosen now."""
        return Slot("pin", self.scale, self.head)

    @property
    def slots(self) -> list[Slot]:
        """The maps to show."""
        maps = self._analyser.maps
        if not maps or self.choice.hidden:
            return []
        chosen = [] if self.kind == "none" else [Slot(self.kind, self.scale if self.kind == "attention" else None)]
        if self.kind == "attention" and self.pin in self.choice.pins:
            chosen = []
        return [*self.choice.pins, *chosen, *([Slot("unreadable")] if len(maps.unreadable) else [])]

    def choose(self, **changes: Any) -> None:
        """Change the choice. Asking for a map brings back the overlays."""
        if changes.keys() & {"kind", "scale", "head", "class_name"}:
            changes["hidden"] = False
        if (choice := replace(self.choice, **changes)) != self.choice:
            self.choice = choice
            self.changed.emit()

    def toggle_pin(self, pin: Slot | None = None) -> None:
        pin, pins = pin or self.pin, self.choice.pins
        self.choose(pins=tuple(each for each in pins if each != pin) if pin in pins else (*pins, pin))

    def follow(self, magnification: float) -> None:
        scale, opacity = self.scale, self.opacity
        self._magnification = magnification
        if self.scale != scale:
            self.changed.emit()
        elif self.opacity != opacity:
            self.faded.emit()

    def picture(self, slot: Slot) -> Picture | None:
        """The map is left off the suggestion that is under review, so that its stain can be judged."""
        picture = self._picture(slot)
        if picture and self._peephole is not None:
            rows, columns = picture.fields.cells[picture.fields.within(self._peephole)].T
            picture.pixels[rows, columns] = 0
        return picture

    def _on_selection(self) -> None:
        roi = self._session.selected
        if (peephole := roi.geometry if roi and roi.status != "confirmed" else None) != self._peephole:
            self._peephole = peephole
            self.changed.emit()

    def _picture(self, slot: Slot) -> Picture | None:
        maps, task, questions = self._analyser.maps, self.task, self._questions
        if not maps or (slot.scale or 0) >= len(maps.attention) or (slot.head or 0) >= maps.heads:
            return None
        match slot.kind:
            case "attention":
                return pictures.attention(maps.attention[slot.scale or 0], self.head)
            case "pin":
                picture = pictures.attention(maps.attention[slot.scale or 0], slot.head)
                return replace(picture, title=f"Pinned: {picture.title}")
            case "unreadable":
                return pictures.unreadable(maps)
            case kind if kind not in self.kinds:
                return None
            case "predictions" if task:
                return pictures.predictions(maps, task, self.class_name)
            case "uncertainty":
                return pictures.uncertainty(maps.attention[self.scale])
            case "unfamiliar":
                return pictures.unfamiliar(maps)
            case "similarity" if questions.similarity is not None:
                return pictures.similarity(maps, questions.similarity)
            case "classes" if questions.class_map:
                colours = {each.name: each.colour for each in self._session.annotations.classes}
                return pictures.own_classes(questions.class_map, colours)
            case _:
                return pictures.tissue(maps)

    def _show_anew(self, kind: str) -> None:
        self.choice = replace(self.choice, kind=kind, hidden=False)
        self.changed.emit()
