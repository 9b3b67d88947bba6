"""Which µm/px to believe."""

import math

from napari_glioma.core.errors import GliomaError
from napari_glioma.slide.source import Spacing

MIN_MPP, MAX_MPP = 0.1, 20.0
MICRONS_PER_INCH = 25_400
MICRONS_IN = {
    **dict.fromkeys(("nm", "nanometer"), 1e-3),
    **dict.fromkeys(("µm", "μm", "um", "micron", "microns", "micrometer", "\\u00B5m"), 1.0),
    **dict.fromkeys(("mm", "millimeter"), 1e3),
    **dict.fromkeys(("cm", "centimeter"), 1e4),
    **dict.fromkeys(("m", "meter"), 1e6),
}

# Printers' densities. The usual defaults, from 72 to 1200 dpi, are out of range anyway.
_PRINT_DPI = (1440, 1600, 1800, 2400, 2880, 3600, 4800, 7200, 9600)


def plausible(spacing: Spacing | None) -> Spacing | None:
    return spacing if spacing and all(MIN_MPP <= value <= MAX_MPP for value in spacing) else None


def checked_mpp(mpp: float) -> float:
    if not MIN_MPP <= mpp <= MAX_MPP:
        raise GliomaError(
            f"{mpp:g} µm/px is not a plausible resolution. Give one from {MIN_MPP:g} to {MAX_MPP:g}: "
            "a 40x scan is about 0.25, and a 20x scan about 0.5."
        )
    return float(mpp)


def typed_mpp(text: str) -> float | None:
    """None unless it is plausible. No µm/px reaches a thousand, so a comma can only be the decimal mark."""
    try:
        mpp = float(text.replace(",", "."))
    except ValueError:
        return None
    return mpp if MIN_MPP <= mpp <= MAX_MPP else None


def spacing_from_density(density: tuple[float, float], microns_per_unit: float) -> Spacing | None:
    """From a file's pixels per unit, unless that is a default which the writing program filled in."""
    if not all(value > 0 for value in density):
        return None
    x, y = (microns_per_unit / float(value) for value in density)
    return None if any(math.isclose(MICRONS_PER_INCH / x, dpi, rel_tol=1e-4) for dpi in _PRINT_DPI) else (x, y)
