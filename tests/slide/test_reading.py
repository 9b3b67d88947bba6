"""The one read path, against plain numpy and OpenSlide."""

import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openslide
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from napari_glioma.slide import open_slide, resample
from napari_glioma.slide.cache import TILES, TileCache
from napari_glioma.slide.source import ArrayLevel, Level
from tests.slides import texture, write_slide

PIXELS = texture(1003, 771, mpp=0.5)


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    with open_slide(write_slide(tmp_path_factory.mktemp("flat") / "a.tif", PIXELS, downsamples=(1,), tile=64), 2) as it:
        yield it


@pytest.fixture
def decoded(monkeypatch):
    """How often each (level's width, column, row, shrink) is decoded."""
    counts, tile = Counter(), Level.tile

    def counting(level, column, row, shrink=1):
        counts[level.width, column, row, shrink] += 1
        return tile(level, column, row, shrink)

    monkeypatch.setattr(Level, "tile", counting)
    return counts


def area_average(pixels, box, size):
    """The exact integral over each output pixel, with white all round."""

    def weights(start, stop, count, length):
        edges = np.linspace(start, stop, count + 1)[:, None]
        return np.diff(np.clip(edges - np.arange(length), 0, 1), axis=0) * count / (stop - start)

    across, down = weights(*box[::2], size[0], pixels.shape[1]), weights(*box[1::2], size[1], pixels.shape[0])
    return 255 - np.einsum("ry,yxc,sx->rsc", down, 255.0 - pixels, across, optimize=True)


@given(st.integers(-300, 1100), st.integers(-300, 900), st.integers(1, 300), st.integers(1, 300))
def test_an_aligned_read_is_the_files_pixels_with_white_around(flat, x, y, width, height):
    padded = np.pad(PIXELS, ((300, 500), (300, 500), (0, 0)), constant_values=255)
    pixels, lost = flat.read_checked((x, y, x + width, y + height), (width, height))
    assert np.array_equal(pixels, padded[y + 300 :, x + 300 :][:height, :width])
    assert not lost.any()


@pytest.mark.parametrize("factor", [2, 3, 4, 6, 8, 16])
def test_shrinking_by_a_whole_factor_is_the_area_average(flat, factor):
    box = (48, 96, 48 + 40 * factor, 96 + 30 * factor)
    assert np.abs(flat.read(box, (40, 30)) - area_average(PIXELS, box, (40, 30))).max() <= 1


@settings(max_examples=40)
@given(st.floats(0, 200), st.floats(0, 200), st.floats(0.4, 11), st.floats(0.8, 1.25))
def test_any_read_is_near_the_area_average(flat, x, y, ratio, aspect):
    box = (x, y, x + 50 * ratio, y + 40 * ratio * aspect)
    error = flat.read(box, (50, 40)) - area_average(PIXELS, box, (50, 40))
    assert np.abs(error).mean() < 6
    assert abs(error.mean()) < 1


@settings(max_examples=50)
@given(st.floats(0, 300), st.floats(0, 300), st.floats(0.96, 1.049), st.floats(0.96, 1.049))
def test_a_read_near_the_files_own_size_is_pillows_box_filter(flat, x, y, across, down):
    x, y = round(x, 2), round(y, 2)
    box = (x, y, x + round(320 * across, 2), y + round(200 * down, 2))
    within = np.subtract(box, (int(x), int(y)) * 2).tolist()
    expected = Image.fromarray(PIXELS[int(y) :, int(x) :]).resize((320, 200), Image.Resampling.BOX, within)
    assert np.array_equal(flat.read(box, (320, 200)), expected)


def test_a_fractional_offset_does_not_blur(flat):
    assert np.array_equal(flat.read((10.4, 20.4, 110.4, 120.4), (100, 100)), PIXELS[20:120, 10:110])


def test_fine_stripes_do_not_alias(tmp_path):
    stripes = np.zeros((600, 600, 3), np.uint8)
    stripes[:, ::2] = 255
    with open_slide(write_slide(tmp_path / "a.tif", stripes, downsamples=(1,))) as slide:
        for side in (37, 120, 230):
            assert np.abs(slide.read((0, 0, 600, 600), (side, side)) - 127.5).max() < 2


@pytest.mark.parametrize("size", [(1, 1), (333, 257), (700, 500), (2000, 1500)])
def test_no_white_or_padding_bleeds_in_at_the_edges(tmp_path, size):
    with open_slide(write_slide(tmp_path / "a.svs", np.full((771, 1003, 3), 90, np.uint8))) as slide:
        assert (slide.read((0, 0, 1003, 771), size) == 90).all()


def test_a_40x_and_a_5x_file_give_the_same_pixels(tmp_path):
    fine = texture(2048, 2048, mpp=0.25)
    coarse = np.asarray(Image.fromarray(fine).reduce(8))
    with open_slide(write_slide(tmp_path / "40x.svs", fine, 0.25)) as slide:
        assert np.abs(slide.read((0, 0, 2048, 2048), (256, 256)).astype(int) - coarse).max() <= 2


def test_a_read_in_blocks_has_no_seams(flat, monkeypatch):
    box = (3.3, 7.1, 990.6, 760.2)
    whole = flat.read(box, (700, 530))
    monkeypatch.setattr(resample, "_MOSAIC_PIXELS", 100**2)
    assert np.abs(flat.read(box, (700, 530)).astype(int) - whole).max() <= 1


def test_a_thumbnail_of_a_large_level_takes_little_memory(tmp_path):
    path = write_slide(tmp_path / "a.tif", np.full((5000, 6000, 3), 99, np.uint8), downsamples=(1,), compression="jpeg")
    with open_slide(path) as slide:
        tracemalloc.start()
        assert (slide.overview(300) == 99).all()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 5000 * 6000 * 3 / 20


@pytest.mark.parametrize(("step", "width"), [(1, 1003), (3.7, 1003), (3.9, 250), (4, 250), (9, 250), (16, 62)])
def test_levels_are_chosen_with_a_tolerance(tmp_path, decoded, step, width):
    with open_slide(write_slide(tmp_path / "a.svs", PIXELS, downsamples=(1, 4, 16))) as slide:
        TILES.forget(slide._levels)
        decoded.clear()
        slide.read((0, 0, 20 * step, 20 * step), (20, 20))
    assert {key[0] for key in decoded} == {width}


def test_downsamples_are_not_rounded(tmp_path):
    path = write_slide(tmp_path / "a.svs", PIXELS, downsamples=(1, 2, 16))
    with open_slide(path) as slide, openslide.OpenSlide(path) as reference:
        assert slide.downsamples == pytest.approx(reference.level_downsamples)
        assert slide.downsamples[2] > 16.1


@pytest.mark.parametrize(
    "options", [{}, {"subsampling": (1, 1)}, {"compressionargs": {"outcolorspace": "RGB"}, "subsampling": (1, 1)}]
)
def test_directly_decoded_jpeg_is_openslides(tmp_path, options):
    path = write_slide(tmp_path / "a.svs", PIXELS, downsamples=(1,), compression="jpeg", **options)
    with open_slide(path) as slide, openslide.OpenSlide(path) as reference:
        expected = np.asarray(reference.read_region((0, 0), 0, (1003, 771)))[..., :3]
        assert np.array_equal(slide.read((0, 0, 1003, 771), (1003, 771)), expected)
        for factor in (2, 4, 8, 32):
            box, size = (0, 0, 992, 768), (992 // factor, 768 // factor)
            assert np.abs(slide.read(box, size) - area_average(expected, box, size)).mean() < 1.5


def test_threads_decode_each_tile_once(tmp_path, decoded):
    boxes = [(x, y, x + 200, y + 200) for x in range(0, 800, 70) for y in range(0, 570, 70)]
    with open_slide(write_slide(tmp_path / "a.svs", PIXELS)) as slide, ThreadPoolExecutor(8) as pool:
        for (left, top, right, bottom), pixels in zip(
            boxes, pool.map(lambda box: slide.read(box, (200, 200)), boxes), strict=True
        ):
            assert np.array_equal(pixels, PIXELS[top:bottom, left:right])
    assert set(decoded.values()) == {1}


def test_the_cache_is_bounded_and_keeps_what_was_used_last(decoded):
    cache, level = TileCache(3_000_000), ArrayLevel(np.zeros((512, 5120, 3), np.uint8), (1, 1))
    for column in range(1, 10):
        cache.tile(level, 0, 0, 1)
        cache.tile(level, column, 0, 1)
        assert cache.size <= cache.capacity
    assert decoded[5120, 0, 0, 1] == 1
    cache.forget([level])
    assert cache.size == 0


def test_a_caller_cannot_spoil_the_cache(flat):
    flat.read((0, 0, 64, 64), (64, 64))[:] = 0
    assert np.array_equal(flat.read((0, 0, 64, 64), (64, 64)), PIXELS[:64, :64])


@pytest.mark.parametrize("box", [(5, 0, 5, 9), (0, 9, 9, 0), (0, 0, np.nan, 9)])
def test_an_empty_box_is_a_mistake(flat, box):
    with pytest.raises(ValueError, match="Cannot read"):
        flat.read(box, (4, 4))
