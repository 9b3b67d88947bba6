"""Files just past the limits as shipped, given to a process that is killed if it takes much memory or time."""

import gzip
import json
import shutil
import subprocess
import sys
import zlib
from itertools import repeat

import numpy as np
import pytest
import tifffile

from napari_glioma.rois import limits
from tests.slides import texture

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("prlimit"), reason="it needs Linux's prlimit")]

CAPS = (f"--data={2 * 2**30}", "--cpu=60")


def refusal(*arguments):
    command = ["prlimit", *CAPS, sys.executable, "-m", "napari_glioma", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return " ".join(done.stderr.split())


def points(count):
    return json.dumps([{"type": "Point", "coordinates": [x, 0]} for x in range(count)])


def line(count):
    return json.dumps({"type": "LineString", "coordinates": [[x % 1000, x // 1000] for x in range(count)]})


def scribble(count):
    return json.dumps(
        {"type": "Polygon", "coordinates": [np.random.default_rng(0).random((count, 2)).dot(1e4).tolist()]}
    )


def entities(depth):
    doubling = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(depth))
    return f'<!DOCTYPE Annotations [<!ENTITY e0 "a">{doubling}]><Annotations>&e{depth};</Annotations>'


@pytest.mark.parametrize(
    ("content", "size", "cause"),
    [
        (lambda size: "[" + " " * size, limits.MAX_MEGABYTES * 2**20, "MB"),
        (points, limits.MAX_REGIONS + 1, "regions"),
        (line, limits.MAX_VERTICES + 1, "vertices"),
        (lambda depth: "[" * depth + "]" * depth, 10**6, "nest"),
        (lambda depth: "<a>" * depth + "</a>" * depth, 10**6, "nest"),
        (scribble, 900, "outlines cross"),
        (scribble, 500_000, "run past each other"),
        (entities, 40, "entities"),
    ],
)
def test_annotations_past_a_limit_are_refused(tmp_path, content, size, cause):
    (source := tmp_path / "in").write_text(content(size))
    assert cause in refusal("convert", source, tmp_path / "out.geojson")
    assert not (tmp_path / "out.geojson").exists()


def test_a_small_file_that_unpacks_past_the_limit_is_refused(tmp_path):
    (source := tmp_path / "in.geojson.gz").write_bytes(gzip.compress(b" " * 2**24) * 256)
    assert "MB" in refusal("convert", source, tmp_path / "out.geojson")


@pytest.mark.parametrize(
    ("side_mm", "cause"), [(90, "fields at 2 µm/px, over the limit"), (150, "larger than any glass slide")]
)
def test_a_slide_with_too_much_tissue_is_refused(tmp_path, trained, side_mm, cause):
    tile = zlib.compress(np.tile(texture(32, 32), (32, 32, 1)).tobytes())
    with tifffile.TiffWriter(slide := tmp_path / "slide.tif") as tiff:
        for mpp in (2, 8, 32):
            side = side_mm * 1000 // mpp
            tiles = repeat(tile, (-(-side // 1024)) ** 2)
            tiff.write(
                tiles, shape=(side, side, 3), dtype="u1", tile=(1024, 1024), compression="zlib", subfiletype=mpp > 2
            )
    assert cause in refusal("analyze", slide, "--mpp", "2", "--model", trained / "model", "--out", tmp_path / "out")
    assert not list(tmp_path.rglob("result.json"))
