"""Nothing that may be a slide is passed over: it is listed, and then it opens or says why not."""

import os
import sys

import pytest

from napari_glioma.core.errors import GliomaError
from napari_glioma.slide import find_slides, looks_like_slide, open_slide
from tests.slides import texture, write_slide

PIXELS = texture(128, 64)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return sorted(folder / name for name in names)


def test_companion_and_hidden_files_are_not_slides(tmp_path):
    slides = touch(tmp_path, "a.mrxs", "b.vms", "deep/er/c.svs", "d.jpg", "g.vsi")
    touch(tmp_path, "a/Data0000.dat", "a/preview.jpg", "b_map.jpg", "._e.svs", ".trash/f.svs", "_g_/stack1/frame.ets")
    assert find_slides(tmp_path) == slides
    assert not looks_like_slide(tmp_path) and not looks_like_slide(tmp_path / "notes.txt")


def test_a_file_or_a_missing_path_stands_for_itself(tmp_path):
    for path in (write_slide(tmp_path / "a.tif", PIXELS), tmp_path / "missing.svs"):
        assert find_slides(path) == [path]


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.vsi", "Olympus VSI"), ("a.iSyntax", "Philips iSyntax"), ("a.kfb", "KFB"), ("a.NEF", "raw photograph")],
)
def test_a_format_that_is_not_read_is_listed_and_refused_even_if_a_tiff_is_inside(tmp_path, name, format):
    path = write_slide(tmp_path / name, PIXELS)
    assert find_slides(tmp_path) == [path]
    with pytest.raises(GliomaError, match=f"{format}.*(Convert|convert) it to|{format}.*QuPath"):
        open_slide(path)


def test_overlapping_tiles_are_never_read_side_by_side(tmp_path):
    def write(overlap):
        xmp = f'<iScan/><TileJointInfo Direction="LEFT" OverlapX="{overlap}" OverlapY="0"/>'.encode()
        return write_slide(tmp_path / "a.bif", PIXELS, tile=64, extratags=[(700, "B", len(xmp), xmp, False)])

    with pytest.raises(GliomaError, match="Ventana BIF"):
        open_slide(write(12))
    with open_slide(write(0)) as slide:
        assert slide.width == 128


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_links_are_followed_once_and_broken_ones_are_listed(tmp_path):
    top = tmp_path / "top"
    touch(tmp_path, "top/own/a.svs", "elsewhere/b.svs", "beside.svs")
    links = {"linked": "elsewhere", "again": "top/own", "own/loop": "top", "up": ".", "gone": "nowhere", "me": "top/me"}
    for link, target in links.items():
        (top / link).symlink_to(tmp_path / target)
    assert find_slides(top) == [top / "gone", top / "linked/b.svs", top / "me", top / "own/a.svs"]
    with pytest.raises(GliomaError, match="No such file"):
        open_slide(top / "gone")


def test_a_folder_that_cannot_be_listed_is_reported(tmp_path, monkeypatch):
    def guarded(list_folder):
        def listing(folder):
            if os.fspath(folder).endswith("locked"):
                raise PermissionError(13, "Permission denied")
            return list_folder(folder)

        return listing

    touch(tmp_path, "a.svs", "locked/b.svs")
    for name in ("scandir", "listdir"):  # Permissions themselves do not stop root.
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    assert find_slides(tmp_path) == [tmp_path / "a.svs", tmp_path / "locked"]
    with pytest.raises(GliomaError, match="Permission denied"):
        open_slide(tmp_path / "locked")
