"""PNG and JPEG fields, which are decoded whole."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageFile

from napari_glioma.slide.resolution import MICRONS_PER_INCH, spacing_from_density
from napari_glioma.slide.source import ArrayLevel, Source, check_piece, on_white, to_bytes, white_level


def open_picture(path: Path, decoder: type[ImageFile.ImageFile]) -> Source:
    with decoder(path) as image:
        check_piece(*image.size)
        if image.mode.startswith("I"):
            grey = np.asarray(image)
            pixels = to_bytes(grey, white_level(grey.max()))[..., None].repeat(3, axis=2)
        else:
            pixels = on_white(image)
        dpi = image.info.get("dpi")
        return Source(
            format=str(image.format),
            levels=[ArrayLevel(pixels, (1.0, 1.0))],
            spacing=spacing_from_density(dpi, MICRONS_PER_INCH) if dpi else None,
            is_colour=Image.getmodebase(image.mode) != "L",
            icc_profile=image.info.get("icc_profile"),
        )
