"""A scale: how large its fields are, and how sharply the encoder sees them."""

from pydantic import Field

from napari_glioma.core.record import Record


def objective_for(field_um: float) -> float:
    """The power that suits a field of this size: 5x for 512 µm, and 40x for 64 µm."""
    return 2560 / field_um


class Scale(Record):
    name: str
    field_um: float = Field(ge=8, le=4096)
    read_mpp: float = Field(ge=0.1, le=32)

    @property
    def label(self) -> str:
        """The name to show. The resolution is part of it, so that nobody takes a coarse "40x" for nuclear detail."""
        return f"{self.name} (read at {self.read_mpp:g} µm/px)"

    @property
    def field_pixels(self) -> int:
        return round(self.field_um / self.read_mpp)
