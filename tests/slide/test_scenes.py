"""Files with several images: scenes, overviews and focal planes."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFilter

from napari_glioma.core.errors import GliomaError
from napari_glioma.slide import find_slides, open_slide, remember_mpp, slide_file
from napari_glioma.slide.fingerprint import fingerprint
from tests.slides import on_glass, texture

FIRST, SECOND = texture(200, 160, seed=1), texture(400, 320, seed=2)
TILED = {"tile": (64, 64), "photometric": "rgb"}


def whole(path):
    with open_slide(path) as slide:
        return slide.read((0, 0, slide.width, slide.height), (slide.width, slide.height))


def described(name, mpp=None, **more):
    return {"metadata": {"Name": name, **({"PhysicalSizeX": mpp, "PhysicalSizeY": mpp} if mpp else {}), **more}}


def write(path, *images):
    with tifffile.TiffWriter(path) as tiff:
        for pixels, options in images:
            tiff.write(pixels, **options)
    return path


def shrunk(pixels, factor):
    return np.asarray(Image.fromarray(pixels).reduce(factor))


def blurred(pixels, radius):
    return np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(radius)))


@pytest.fixture
def two_scenes(tmp_path):
    return write(tmp_path / "a.ome.tif", (FIRST, TILED | described("A", 2)), (SECOND, TILED | described("B", 2)))


def test_each_scene_is_a_slide_and_the_largest_keeps_the_files_fingerprint(two_scenes):
    paths = find_slides(two_scenes)
    assert [path.name for path in paths] == ["a.ome.tif#1", "a.ome.tif#2"]
    assert find_slides(two_scenes.parent) == paths and find_slides(paths[1]) == [paths[1]]
    assert slide_file(paths[0]) == two_scenes
    assert np.array_equal(whole(paths[0]), FIRST) and np.array_equal(whole(paths[1]), SECOND)
    with open_slide(paths[0]) as first, open_slide(paths[1]) as second, open_slide(two_scenes) as unnumbered:
        assert (first.name, unnumbered.name) == ("Scene 1 of a.ome.tif", "Scene 2 of a.ome.tif")
        assert list(unnumbered.scenes) == paths and first.details()["Scene"].startswith("1 of 2")
        assert first.fingerprint != second.fingerprint == unnumbered.fingerprint == fingerprint(two_scenes, 400 * 320)
        assert first.pixel_id != second.pixel_id


def test_a_scene_that_is_not_there_is_refused(two_scenes, tmp_path):
    Image.fromarray(FIRST).save(tmp_path / "b.png")
    for path, scenes in ((f"{two_scenes}#3", "#1 to #2"), (tmp_path / "b.png#2", "one scene")):
        with pytest.raises(GliomaError, match=scenes):
            open_slide(path)


def test_a_file_whose_name_looks_like_a_scenes_is_itself(two_scenes):
    Image.fromarray(SECOND[:50]).save(f"{two_scenes}#1", "PNG")
    assert np.array_equal(whole(f"{two_scenes}#1"), SECOND[:50])


def test_scenes_of_one_size_keep_their_own_resolution_and_answer(tmp_path):
    scenes = [(SECOND, 0.5), (SECOND[::-1], 0.25), (SECOND[:, ::-1], 0.5)]
    paths = find_slides(write(tmp_path / "a.ome.tif", *((each, TILED | described("", mpp)) for each, mpp in scenes)))
    with open_slide(paths[0]) as slide:
        remember_mpp(slide, 1)
    for path, expected in zip(paths, (1, 0.25, 1), strict=True):
        with open_slide(path) as slide:
            assert slide.mpp == expected


@pytest.mark.parametrize("options", [{}, {"metadata": None}, {"metadata": None, "tile": None}], ids=str)
@pytest.mark.parametrize("other", [SECOND[::-1], FIRST[:, :150]], ids=["same size", "another size"])
def test_the_pages_of_a_plain_tiff_are_scenes_if_they_show_different_tissue(tmp_path, other, options):
    first, second = find_slides(write(tmp_path / "a.tif", (SECOND, TILED | options), (other, TILED | options)))
    assert np.array_equal(whole(first), SECOND) and np.array_equal(whole(second), other)


def test_a_scene_never_takes_anothers_levels(tmp_path):
    plain, reduced = TILED | {"metadata": None}, TILED | {"metadata": None, "subfiletype": 1}
    other = texture(300, 240, seed=3)
    pages = (SECOND, plain), (shrunk(SECOND, 5), reduced), (other, plain), (shrunk(other, 5), reduced)
    for path, pixels in zip(find_slides(write(tmp_path / "a.tif", *pages)), (SECOND, other), strict=True):
        with open_slide(path) as slide:
            assert slide.downsamples == (1, 5)
            assert np.array_equal(slide.overview(slide.width // 5), shrunk(pixels, 5))


@pytest.mark.parametrize(
    "overview",
    [
        TILED | described("case.vsi - overview", 0.25),
        TILED | described("Overview_2x"),
        TILED | described("Image 1", 3.4),
        TILED | described("Image 1", 60),
        described("Image 1"),
    ],
    ids=str,
)
def test_a_larger_overview_never_wins_over_the_scan_but_can_be_asked_for(tmp_path, overview):
    path = write(tmp_path / "a.ome.tif", (SECOND, overview), (FIRST, TILED | described("20x", 0.25)))
    assert find_slides(path) == [path] and np.array_equal(whole(path), FIRST)
    with open_slide(path) as scan, open_slide(f"{path}#overview") as asked:
        assert scan.mpp == 0.25 and "#overview" in scan.details()["Overview"]
        assert scan.fingerprint != asked.fingerprint == fingerprint(path, 400 * 320)


@pytest.mark.parametrize("mpp", [None, 1])
def test_an_image_that_may_be_an_overview_is_a_scene_but_not_the_main_one(tmp_path, mpp):
    path = write(tmp_path / "a.ome.tif", (SECOND, TILED | described("", mpp)), (FIRST, TILED | described("", 0.25)))
    assert len(find_slides(path)) == 2 and np.array_equal(whole(path), FIRST)


def test_labels_masks_and_flattened_levels_are_not_scenes(tmp_path):
    path = write(
        tmp_path / "a.ome.tif",
        (SECOND, TILED | described("macro adenoma #1", 0.5)),
        (shrunk(SECOND, 2), TILED | described("macro adenoma #2", 0.5)),
        (shrunk(SECOND, 8), TILED | described("macro adenoma #3")),
        (FIRST, TILED | described("label image")),
        (FIRST[:50], described("")),
        (FIRST[..., 0], {"tile": (64, 64)} | described("")),
    )
    assert find_slides(path) == [path] and np.array_equal(whole(path), SECOND)


@pytest.mark.parametrize("sharp", [0, 1, 3])
@pytest.mark.parametrize("kind", ["ome", "channels apart", "imagej", "unnamed", "aperio"])
def test_the_sharpest_focal_plane_is_read(tmp_path, kind, sharp):
    pixels, path = on_glass(FIRST[:90, :100], (500, 400), (330, 70)), tmp_path / "a.tif"
    planes = np.stack([blurred(pixels, abs(plane - sharp)) for plane in range(4)])
    match kind:
        case "ome":
            tifffile.imwrite(path, planes, ome=True, metadata={"axes": "ZYXS"}, compression="jpeg", **TILED)
        case "channels apart":
            tifffile.imwrite(path, np.moveaxis(planes, 3, 0), ome=True, metadata={"axes": "CZYX"})
        case "imagej":
            tifffile.imwrite(path, planes, imagej=True, metadata={"axes": "ZYXS"})
        case "unnamed":
            tifffile.imwrite(path, planes, metadata=None, **TILED)
        case "aperio":
            aperio = TILED | {"description": "Aperio Image Library\n|MPP = 2", "metadata": None}
            first, *rest = ((shrunk(plane, factor), aperio) for plane in planes for factor in (1, 4))
            write(path, first, (shrunk(pixels, 10), aperio | {"tile": None}), *rest)
    assert find_slides(path) == [path]
    with open_slide(path) as slide:
        assert slide.details()["Focal plane"] == f"{sharp + 1} of 4, the sharpest"
        assert slide.fingerprint == fingerprint(path, 500 * 400)
        assert np.abs(slide.overview(125).astype(int) - shrunk(pixels, 4)).mean() < 1
        assert np.abs(slide.overview(500).astype(int) - pixels).mean() < 1


def test_a_stack_whose_other_planes_are_in_other_files_opens_at_its_own(tmp_path):
    description = (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="a"><Image ID="0">'
        '<Pixels DimensionOrder="XYCZT" Type="uint8" SizeX="200" SizeY="160" SizeC="3" SizeZ="2" SizeT="1">'
        '<Channel SamplesPerPixel="3"/><TiffData IFD="0" PlaneCount="1"/></Pixels></Image></OME>'
    )
    assert np.array_equal(
        whole(write(tmp_path / "a.tif", (FIRST, {"description": description, "metadata": None}))), FIRST
    )
