import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from napari_glioma.slide import find_tissue, open_slide, tissue, tissue_mask
from tests.slides import glass, on_glass, texture, write_slide

TISSUE = np.asarray(Image.fromarray(texture(400, 400)).reduce(4))
PENS = {
    "green": (30, 130, 80),
    "teal": (40, 150, 160),
    "blue": (30, 60, 170),
    "navy": (25, 30, 110),
    "black": (25, 22, 28),
}


@pytest.mark.parametrize(
    "colour",
    [(238, 217, 224), (242, 230, 239), (195, 185, 205), (97, 40, 104), (85, 70, 145), (60, 45, 110), (190, 35, 45)],
    ids=["pale", "palest", "faded", "dark", "haematoxylin", "dense haematoxylin", "blood"],
)
def test_stained_tissue_is_tissue_from_edge_to_edge(colour):
    assert tissue_mask(np.full((64, 64, 3), colour, np.uint8)).mean() > 0.99


@pytest.mark.parametrize(
    "colour",
    [(243, 243, 243), (255, 255, 255), (0, 0, 0), (160, 160, 158), (238, 232, 238), (240, 230, 205), (222, 228, 240)],
    ids=["glass", "white gap", "black gap", "shadow", "pink cast", "yellow cast", "blue cast"],
)
def test_glass_is_not(colour):
    noisy = np.random.default_rng(0).normal(colour, 1.5, (64, 64, 3)).clip(0, 255).astype(np.uint8)
    assert not tissue_mask(noisy).any()


@pytest.mark.parametrize("pen", PENS)
@pytest.mark.parametrize("blend", ["filter", "paint"])
def test_pen_is_dropped_over_and_beside_tissue(pen, blend):
    pixels = on_glass(TISSUE, (200, 100), (0, 0))
    stroke = np.zeros((100, 200, 1))
    stroke[35:65] = 0.9
    stroke = ndimage.gaussian_filter(stroke, (1.5, 0, 0))
    inked = pixels * (np.array(PENS[pen]) / 255) if blend == "filter" else PENS[pen]
    mask = tissue_mask((pixels * (1 - stroke) + stroke * inked).astype(np.uint8))
    assert not mask[36:64].any() and not mask[:, 100:].any()
    assert mask[2:30, :100].all() and mask[70:98, :100].all()


def test_a_crumb_is_tissue_and_stained_dust_is_not():
    pixels = on_glass(TISSUE[:10, :10], (100, 100), (20, 20))
    pixels[70:72, 70:73] = TISSUE[:2, :3]
    mask = tissue_mask(pixels)
    assert mask.sum() == mask[20:30, 20:30].sum() > 80


def patchwork(seed):
    palette = np.uint8([(243, 243, 243), (200, 120, 180), (200, 120, 180), PENS["green"]])
    return palette[np.random.default_rng(seed).integers(0, 4, (30, 30))].repeat(3, axis=0).repeat(3, axis=1)


@given(st.integers(0, 99), st.integers(0, 40), st.integers(0, 40))
def test_the_rule_is_local_and_symmetric(seed, top, left):
    pixels = patchwork(seed)
    mask = tissue_mask(pixels)
    window = np.s_[top : top + 40, left : left + 40]
    assert np.array_equal(tissue_mask(pixels[window])[4:-4, 4:-4], mask[window][4:-4, 4:-4])
    assert np.array_equal(tissue_mask(on_glass(pixels, (140, 140), (left, top)))[top:, left:][:90, :90], mask)
    assert np.array_equal(tissue_mask(np.rot90(pixels)), np.rot90(mask))


def test_bands_give_the_same_mask_as_scipy(monkeypatch):
    monkeypatch.setattr(tissue, "_BAND_PIXELS", 1)
    pixels = patchwork(0)

    def majority(mask):
        return ndimage.median_filter(mask, 5, mode="constant")

    ink = ndimage.binary_dilation(majority(pixels[..., 0] == 30), np.ones((5, 5)))
    assert np.array_equal(tissue_mask(pixels), majority(pixels[..., 0] == 200) & ~ink)


@pytest.mark.parametrize("mpp", [(2, 2), (0.9724, 0.9724), (1, 2), (16, 16)], ids=str)
def test_the_mask_is_placed_in_microns(tmp_path, mpp):
    size, at, side = (np.round(np.divide(microns, mpp)).astype(int) for microns in ((2410, 1610), (1920, 1120), 400))
    with open_slide(write_slide(tmp_path / "a.tif", on_glass(texture(*side), size, at), mpp)) as slide:
        mask = find_tissue(slide).mask
    assert mask.shape == (202, 302)
    assert ndimage.center_of_mass(mask) == pytest.approx((164.5, 264.5), abs=0.6)
    assert mask.sum() == pytest.approx(50**2, rel=0.08)


def test_all_glass_has_no_tissue(tmp_path):
    with open_slide(write_slide(tmp_path / "a.svs", glass(900, 700), compression="jpeg")) as slide:
        found = find_tissue(slide)
        assert slide.is_brightfield
    assert not found.mask.any() and not found.unreadable.any()
