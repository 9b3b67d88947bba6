"""What becomes of each finest field, and the pathologist's say in it."""

from dataclasses import dataclass
from enum import IntEnum

from shapely import Geometry, Polygon

NOWHERE = Polygon()


class Use(IntEnum):
    """A field votes, or is left out for one reason. The numbers are stored in `maps.npz`."""

    VOTES = 0
    UNREADABLE = 1
    PEN_OR_STAIN = 2
    OUT_OF_FOCUS = 3
    UNFAMILIAR = 4
    NOT_GLIOMA = 5
    MARKED = 6

    @property
    def label(self) -> str:
        return "marked by the pathologist" if self is Use.MARKED else self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Marks:
    """What the pathologist has recorded about a slide. Geometry is in level-0 pixels."""

    known_glioma: bool = False
    """Their word that it is a diffuse glioma, which outranks the model's scope check."""
    tumour: Geometry = NOWHERE
    """With their word, only this tissue votes, if it holds any."""
    left_out: Geometry = NOWHERE
    """Regions classed as necrosis, normal or artefact."""
