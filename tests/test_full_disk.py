"""A file system that really fills up: a small one in memory, which only a process of the test's own has mounted."""

import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from napari_glioma import GliomaError
from napari_glioma.export import export_regions
from napari_glioma.review import Review
from napari_glioma.rois import read_annotations
from tests.models import tumour
from tests.rois.shapes import square
from tests.slides import write_slide

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("unshare"), reason="it needs Linux's namespaces")]


@pytest.fixture
def disk(tmp_path):
    (mount := tmp_path / "disk").mkdir()
    command = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m none "$0" && echo ready && cat', mount]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if holder.stdout.readline() != "ready\n":
            pytest.skip("this user may not mount a file system")
        yield Path(f"/proc/{holder.pid}/root{mount}")


def fill(disk, spare=0):
    with suppress(OSError), (disk / "ballast").open("wb", buffering=0) as file:
        file.write(bytes(shutil.disk_usage(disk).free - spare))
    return disk / "ballast"


def test_what_was_saved_stays_whole_and_the_rest_is_saved_once_there_is_room(disk, monkeypatch):
    monkeypatch.setenv("NAPARI_GLIOMA_DATA", str(disk))
    review, export = Review("slide"), disk / "regions.geojson"
    review.add(first := square(name="first"))
    export_regions(export, None, review.annotations())
    ballast = fill(disk, spare=4096)  # So that a write starts, and then fails.
    review.add(second := square(note="long " * 5000))
    assert "No space left" in review.save_error
    with pytest.raises(GliomaError, match="No space left"):
        export_regions(export, None, review.annotations(), overwrite=True)
    assert Review("slide").rois == (first,)
    assert [roi.id for roi in read_annotations(export).rois] == [first.id]
    assert not list(disk.rglob("*.part"))
    ballast.unlink()
    assert review.save()
    assert Review("slide").rois == (first, second)


@pytest.mark.parametrize("spare", [0, 40_000])
def test_analyze_fails_in_a_sentence_and_needs_no_room_for_its_cache(disk, tmp_path, trained, monkeypatch, spare):
    def analyze(out):
        command = [sys.executable, "-m", "napari_glioma", "analyze", slide, "--model", trained / "model", "--out", out]
        return subprocess.run(command, capture_output=True, text=True)

    monkeypatch.setenv("NAPARI_GLIOMA_CACHE", str(disk / "cache"))
    slide, ballast = write_slide(tmp_path / "slide.svs", tumour("GBM")), fill(disk, spare)
    failed = analyze(disk / "out")
    assert failed.returncode == 1
    assert "No space left" in failed.stderr and "Traceback" not in failed.stderr
    assert not list(disk.rglob("result.json"))
    assert analyze(tmp_path / "out").returncode == 0
    ballast.unlink()
    assert analyze(disk / "out").returncode == 0
    assert len(list(disk.rglob("result.json"))) == 1
