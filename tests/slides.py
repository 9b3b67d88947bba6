"""Generated slides, for every package's tests."""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageDraw

GLASS = (243, 243, 243)


def glass(width, height):
    return np.full((height, width, 3), GLASS, np.uint8)


def texture(width, height, *, seed=0, mpp=2.0, nuclei_per_mm2=2500, eosin=(222, 150, 196)):
    """Something like H&E, from edge to edge: mottled pink with purple nuclei."""
    random = np.random.default_rng(seed)
    mottle = random.integers(0, 36, (height // 4 + 1, width // 4 + 1), np.uint8)
    shade = np.asarray(Image.fromarray(mottle).resize((width, height), Image.Resampling.BILINEAR))
    image = Image.fromarray(np.maximum(np.array(eosin, np.uint8), 36) - shade[..., None])
    draw = ImageDraw.Draw(image)
    count = round(nuclei_per_mm2 * width * height * mpp**2 / 1e6)
    for x, y, radius in random.uniform((0, 0, 2 / mpp), (width, height, 4.5 / mpp), (count, 3)).tolist():
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill=(96, 52, 132))
    return np.array(image)


def on_glass(tissue, size, at):
    """`tissue` with its top-left corner `at` (x, y), on glass of `size` (width, height)."""
    pixels = glass(*size)
    pixels[at[1] : at[1] + tissue.shape[0], at[0] : at[0] + tissue.shape[1]] = tissue
    return pixels


def write_slide(path, pixels, mpp=2.0, *, downsamples=(1, 4), tile=256, compression="zlib", label=None, **options):
    """Write a tiled pyramid: Aperio for `.svs`, otherwise a plain TIFF. Lossless unless `compression="jpeg"`.

    `mpp` may be None or, in a plain TIFF, a pair (x, y). `options` go to tifffile.
    """
    path = Path(path)
    aperio = path.suffix.lower() == ".svs"
    height, width = pixels.shape[:2]
    options = {"photometric": "rgb", "metadata": None, **options}
    if compression in ("jpeg", "zlib"):
        options["compressionargs"] = {"level": 90 if compression == "jpeg" else 1, **options.get("compressionargs", {})}
    if aperio:
        options["description"] = f"Aperio Image Library\n{width}x{height}|AppMag = 20" + (
            f"|MPP = {mpp}" if mpp else ""
        )
    elif mpp:
        options |= {"resolution": tuple(1e4 / np.broadcast_to(mpp, 2)), "resolutionunit": "centimeter"}
    image = Image.fromarray(pixels)
    with tifffile.TiffWriter(path) as tiff:
        for downsample in downsamples:
            level = image.resize((max(width // downsample, 1), max(height // downsample, 1)), Image.Resampling.BOX)
            reduced = int(downsample > 1 and not aperio)
            tiff.write(np.asarray(level), tile=(tile, tile), compression=compression, subfiletype=reduced, **options)
            if aperio and downsample == 1:
                thumbnail = np.asarray(image.resize((32, 32)))
                tiff.write(thumbnail, photometric="rgb", description="Aperio Image Library\n32x32", metadata=None)
        if label is not None:
            description = f"Aperio Image Library\nlabel {label.shape[1]}x{label.shape[0]}"
            tiff.write(label, photometric="rgb", description=description, subfiletype=1, metadata=None)
    return path


def damage(path, box):
    """Spoil every tile, at every level, that touches `box` (left, top, right, bottom, in level-0 pixels)."""
    with tifffile.TiffFile(path) as tiff, Path(path).open("r+b") as file:
        for page in (page for page in tiff.pages if page.is_tiled):
            left, top, right, bottom = np.multiply(box, page.imagewidth / tiff.pages[0].imagewidth / page.tilewidth)
            for row in range(int(top), int(np.ceil(bottom))):
                for column in range(int(left), int(np.ceil(right))):
                    index = row * -(-page.imagewidth // page.tilewidth) + column
                    file.seek(page.dataoffsets[index])
                    file.write(bytes(page.databytecounts[index]))
