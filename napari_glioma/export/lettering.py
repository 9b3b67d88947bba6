"""Text in pictures."""

from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont


def line_height(size: int) -> int:
    return round(1.35 * size)


def text_width(text: str, size: int, bold: bool = False) -> int:
    return _letters(text, size, bold).width


def write(picture: Image.Image, place: tuple[int, int], text: str, size: int, colour: str, bold: bool = False) -> None:
    """One line of `text`, `size` pixels high, with its top-left corner at `place`."""
    picture.paste(colour, place, _letters(text, size, bold))


def wrap(text: str, width: int, size: int, bold: bool = False) -> list[str]:
    """The lines of `text`, broken between words so as to fit `width`."""
    lines, space = [""], 0.0
    for word in text.split():
        length = _font(size, bold).getlength(f"{word} ")
        if lines[-1] and space + length > width:
            lines, space = [*lines, ""], 0
        lines[-1], space = f"{lines[-1]} {word}".lstrip(), space + length
    return lines if lines[0] else []


@lru_cache(maxsize=512)  # Titles and legends are the same for every slide of a batch.
def _letters(text: str, size: int, bold: bool) -> Image.Image:
    font = _font(size, bold)
    mask = Image.new("L", (round(font.getlength(text)) + 1, line_height(size)))
    ImageDraw.Draw(mask).text((0, 0), text, 255, font)
    return mask


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    """Pillow's own font has no µ or ². matplotlib ships one that has, and is found without its slow import."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    path = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / f"DejaVuSans{'-Bold' if bold else ''}.ttf"
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
