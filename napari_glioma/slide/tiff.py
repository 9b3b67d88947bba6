"""Aperio, OME and plain TIFF: which pages make the pyramid, and what they say about themselves."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from defusedxml import ElementTree
from tifffile import PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from napari_glioma.slide.resolution import MICRONS_PER_INCH, spacing_from_density
from napari_glioma.slide.source import Level, Pixels, Refused, Source, Spacing, UnreadableTile
from napari_glioma.slide.tiff_levels import Plane, SharedFile, TiffLevel, header, tiff_level

_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB)
_ASSOCIATED = ("label", "macro", "thumbnail", "overview")
_MICRONS_IN = {"nm": 1e-3, "µm": 1, "μm": 1, "um": 1, "micron": 1, "microns": 1, "\\u00B5m": 1, "mm": 1e3, "cm": 1e4}
_MICRONS_IN_TAG_UNIT = {2: MICRONS_PER_INCH, 3: 1e4, 4: 1e3, 5: 1}
_MAX_PAGES = 256


def open_tiff(path: Path) -> Source:
    # An OME description may name other files, which tifffile would otherwise open.
    with TiffFile(path, _multifile=False) as tiff, ExitStack() as on_failure:
        file = SharedFile(path)
        on_failure.callback(file.close)
        if not tiff.pages:
            raise ValueError("it holds no image, as happens when a copy is cut short")
        if "<!ENTITY" in tiff.pages.first.description:  # tifffile's XML parser would expand them.
            raise Refused("its description declares XML entities, which no scanner writes")
        series = max(tiff.series, key=lambda series: (_kind(series) not in _ASSOCIATED, _area(series.keyframe)))
        page = series.keyframe
        size = page.imagewidth, page.imagelength
        levels = [tiff_level(file, planes, size) for planes in _pyramid(tiff, series)]
        white = levels[-1].measure_white()
        for level in levels:
            level.white = white
        label = _label(tiff, file)
        source = Source(
            format="OME-TIFF" if tiff.is_ome else "Aperio" if page.is_svs else "TIFF",
            levels=list(levels),
            spacing=_aperio_spacing(page) or _ome_spacing(tiff, page) or _tag_spacing(tiff, page),
            is_colour=page.photometric in _COLOUR
            or (page.photometric == PHOTOMETRIC.MINISBLACK and len(_planes(series)) * page.samplesperpixel == 3),
            icc_profile=page.iccprofile,
            label=lambda: None if label is None else _whole(label),
            close=file.close,
        )
        on_failure.pop_all()
        return source


def _kind(series: TiffPageSeries) -> str:
    return (series.name or "").lower().removesuffix(" image")


def _area(page: TiffPage) -> int:
    return page.imagewidth * page.imagelength


def _planes(series: TiffPageSeries) -> list[Plane]:
    """The first time point and focal plane: one page, or three where each channel has its own."""
    page = series.keyframe
    outer = series.shape[: series.ndim - len(page.shape)]
    axis = next((i for i, name in enumerate(series.axes[: len(outer)]) if name in "CS"), None)
    if page.samplesperpixel == 1 and axis is not None and outer[axis] == 3:
        stride = int(np.prod(outer[axis + 1 :]))
        channels = [plane for channel in range(3) if (plane := series[channel * stride]) is not None]
        if len(channels) == 3:
            return channels
    return [page]


def _pyramid(tiff: TiffFile, series: TiffPageSeries) -> list[list[Plane]]:
    """Finest first. tifffile links only levels at regular factors, so pages marked as reduced are added."""
    base = series.keyframe
    by_width = {level.keyframe.imagewidth: _planes(level) for level in reversed(series.levels)}
    if not tiff.is_ome and len(by_width[base.imagewidth]) == 1:
        for page in _pages(tiff):
            if page.is_tiled and (page.is_reduced or base.is_svs):
                by_width.setdefault(page.imagewidth, [page])
    ordered = (by_width[width] for width in sorted(by_width, reverse=True))
    return [planes for planes in ordered if _is_level_of(base, header(planes[0]))]


def _pages(tiff: TiffFile) -> Iterator[TiffPage]:
    for page in tiff.pages[:_MAX_PAGES]:
        yield page.aspage()
    yield from (page.aspage() for page in tiff.pages.first.pages or ())


def _is_level_of(base: TiffPage, page: TiffPage) -> bool:
    """The same kind of pixels in the same shape, give or take a pixel or two of rounding on each side."""
    alike = (page.dtype, page.samplesperpixel) == (base.dtype, base.samplesperpixel)
    skew = abs(page.imagewidth * base.imagelength - page.imagelength * base.imagewidth)
    return alike and page.imagewidth <= base.imagewidth and skew <= 2 * (base.imagewidth + base.imagelength)


def _label(tiff: TiffFile, file: SharedFile) -> TiffLevel | None:
    for series in tiff.series:
        page = series.keyframe
        if _kind(series) == "label" and _area(page) <= 4096**2:
            return tiff_level(file, [page], (page.imagewidth, page.imagelength))
    return None


def _whole(level: Level) -> Pixels | None:
    rows, columns = range(-(-level.height // level.tile_height)), range(-(-level.width // level.tile_width))
    try:
        return np.vstack([np.hstack([level.tile(column, row) for column in columns]) for row in rows])
    except UnreadableTile:
        return None


def _aperio_spacing(page: TiffPage) -> Spacing | None:
    match = re.search(r"\|\s*MPP\s*=\s*(\d*[.,]?\d+(?:[eE][-+]?\d+)?)", page.description)
    if match is None:
        return None
    mpp = float(match[1].replace(",", "."))
    return mpp, mpp


def _ome_spacing(tiff: TiffFile, page: TiffPage) -> Spacing | None:
    try:
        image = f"{{*}}Image/{{*}}Pixels[@SizeX='{page.imagewidth}'][@SizeY='{page.imagelength}']"
        pixels = ElementTree.fromstring(tiff.ome_metadata or "").findall(image)[0].attrib
        x, y = (
            float(pixels[f"PhysicalSize{axis}"]) * _MICRONS_IN[pixels.get(f"PhysicalSize{axis}Unit", "µm")]
            for axis in "XY"
        )
    except (ElementTree.ParseError, LookupError, ValueError):
        return None
    return x, y


def _tag_spacing(tiff: TiffFile, page: TiffPage) -> Spacing | None:
    imagej_unit = (tiff.imagej_metadata or {}).get("unit", "")
    microns = _MICRONS_IN.get(imagej_unit) or _MICRONS_IN_TAG_UNIT.get(page.resolutionunit)
    fractions = [page.tags.valueof(name) for name in ("XResolution", "YResolution")]
    if microns is None or not all(isinstance(pair, tuple) and all(pair) for pair in fractions):
        return None
    x, y = (pair[0] / pair[1] for pair in fractions)
    return spacing_from_density((x, y), microns)
