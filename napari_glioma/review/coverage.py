"""What has been looked at, at low and at high power."""

import base64
import zlib
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import shapely
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

from napari_glioma.rois.geometry import mask

Power = Literal["low", "high"]

CELLS = 512
"""The map has this many rows and columns, stretched over the whole slide."""
LOW_POWER, HIGH_POWER = 2.0, 20.0
"""The least magnification that counts as each. A glance at the whole slide is neither."""

_BYTES = CELLS * CELLS // 8


def _pack(bits: int) -> str:
    return base64.b64encode(zlib.compress(bits.to_bytes(_BYTES))).decode() if bits else ""


def _unpack(text: str) -> int:
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(text), _BYTES + 1)
    except zlib.error as error:
        raise ValueError("the map is damaged") from error
    if text and len(data) != _BYTES:
        raise ValueError("the map has another size")
    return int.from_bytes(data)


_Bits = Annotated[int, PlainValidator(_unpack), PlainSerializer(_pack)]


@dataclass(frozen=True, repr=False)
class Coverage:
    """A bit for each cell, row by row. What was seen at high power counts at low power too."""

    low: _Bits = 0
    high: _Bits = 0

    @classmethod
    def of_view(cls, view: shapely.Geometry, magnification: float, slide_size: tuple[int, int]) -> "Coverage":
        """The cells whose centre lies in `view`, a polygon in level-0 pixels."""
        cells = mask(shapely.transform(view, lambda xy: xy * CELLS / slide_size), (CELLS, CELLS))
        bits = int.from_bytes(np.packbits(cells).tobytes())
        return cls(bits if magnification >= LOW_POWER else 0, bits if magnification >= HIGH_POWER else 0)

    def __or__(self, other: "Coverage") -> "Coverage":
        return Coverage(self.low | other.low, self.high | other.high)

    def seen(self, power: Power) -> NDArray[np.bool_]:
        """(CELLS, CELLS): whether each cell was seen at this power."""
        packed = np.frombuffer(getattr(self, power).to_bytes(_BYTES), np.uint8)
        return np.unpackbits(packed).reshape(CELLS, CELLS).astype(bool)

    def share(self, power: Power, tissue: NDArray[np.bool_]) -> float:
        """The part of the tissue that was seen. `tissue` is a mask of the whole slide, at any resolution."""
        rows, columns = (((np.arange(length) + 0.5) * CELLS / length).astype(int) for length in tissue.shape)
        return float((self.seen(power)[np.ix_(rows, columns)] & tissue).sum() / max(tissue.sum(), 1))
