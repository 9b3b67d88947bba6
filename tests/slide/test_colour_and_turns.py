"""Channels in another order, alpha as a channel, and photographs that were taken on their side."""

import numpy as np
import pytest
import shapely.affinity
import tifffile
from PIL import ExifTags, Image, ImageOps

from napari_glioma.slide import open_slide, remember_mpp
from tests.slides import texture

PIXELS = texture(120, 80)
RED, GREEN, BLUE = PIXELS.transpose(2, 0, 1)
ALPHA = np.where(np.arange(80)[:, None] < 20, 0, np.full_like(RED, 255))


def whole(slide):
    return slide.read((0, 0, slide.width, slide.height), (slide.width, slide.height))


@pytest.mark.parametrize("options", [{}, {"tile": (32, 32), "compression": "zlib"}], ids=str)
@pytest.mark.parametrize(
    ("planes", "channel"),
    [
        ((BLUE, GREEN, RED), {"Name": ["Blue", "Green", "Red"]}),
        ((GREEN, BLUE, RED), {"Name": ["TL g", "TL b", "TL r"]}),
        ((BLUE, GREEN, RED), {"Color": [65535, 16711935, -16776961]}),
        ((BLUE, GREEN // 2, GREEN, RED), {"Name": ["blue", "depth", "green", "red"]}),
        ((RED, GREEN, BLUE), {"Name": ["one", "two", "three"]}),
    ],
    ids=range(5),
)
def test_ome_channels_are_put_in_order(tmp_path, planes, channel, options):
    tifffile.imwrite(tmp_path / "a.ome.tif", np.stack(planes), metadata={"axes": "CYX", "Channel": channel}, **options)
    with open_slide(tmp_path / "a.ome.tif") as slide:
        assert np.array_equal(whole(slide), PIXELS) and slide.is_brightfield


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (np.stack([RED, GREEN, BLUE, ALPHA]), {"ome": True, "metadata": {"axes": "CYX"}}),
        (np.stack([RED, GREEN, BLUE, ALPHA]).astype(np.uint16) * 257, {"ome": True, "metadata": {"axes": "CYX"}}),
        (
            np.stack([ALPHA, BLUE, GREEN, RED]),
            {"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": [*"ABGR"]}}},
        ),
        (np.dstack([PIXELS, ALPHA]), {"photometric": "minisblack", "planarconfig": "contig"}),
        (np.dstack([PIXELS, ALPHA]), {"ome": True}),
    ],
    ids=["pages", "16-bit", "named", "samples", "rgb"],
)
def test_rgb_with_alpha_is_in_colour_on_white(tmp_path, data, options):
    tifffile.imwrite(tmp_path / "a.tif", data, **options)
    with open_slide(tmp_path / "a.tif") as slide:
        assert (whole(slide)[:20] == 255).all() and np.array_equal(whole(slide)[20:], PIXELS[20:])
        assert slide.is_brightfield


def test_four_channels_of_fluorescence_are_not_rgb_with_alpha(tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", np.stack([RED, GREEN, BLUE, GREEN]), metadata={"axes": "CYX"})
    with open_slide(tmp_path / "a.ome.tif") as slide:
        assert (whole(slide) == RED[..., None]).all() and not slide.is_brightfield


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("orientation", range(1, 10))
def test_a_photograph_is_upright_and_says_where_its_stored_pixels_went(tmp_path, name, orientation):
    exif, path = Image.Exif(), tmp_path / name
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(PIXELS).save(path, exif=exif, dpi=(25_400, 50_800))
    with open_slide(path) as slide, Image.open(path) as image:
        upright = whole(slide)
        assert np.array_equal(upright, ImageOps.exif_transpose(image))
        assert np.multiply(slide.spacing, (slide.width, slide.height)).max() == pytest.approx(120)
        for stored in shapely.points([(0.5, 0.5), (100.5, 7.5), (33.5, 79.5)]):
            point = shapely.affinity.affine_transform(stored, slide.from_stored)
            assert tuple(upright[int(point.y), int(point.x)]) == image.getpixel((int(stored.x), int(stored.y)))
            assert shapely.affinity.affine_transform(point, slide.to_stored) == stored
        remember_mpp(slide, 2)
        identity = slide.pixel_id
    Image.fromarray(PIXELS).save(path)
    with open_slide(path) as without_exif:
        assert (without_exif.pixel_id, without_exif.mpp) == (identity, 2)
