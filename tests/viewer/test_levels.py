import dask.array
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_glioma.core.progress import silent
from napari_glioma.slide import open_slide, pyramid
from napari_glioma.viewer.state import levels as module
from tests.slides import texture, write_slide


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """Each level as the canvas reads it, and as dask does."""
    with open_slide(write_slide(tmp_path_factory.mktemp("levels") / "a.svs", texture(2300, 700))) as slide:
        yield list(zip(module.levels(slide, silent), map(np.asarray, pyramid(slide)), strict=True))


ends = st.none() | st.integers(-900, 2400)
windows = st.builds(slice, ends, ends)


@settings(max_examples=40)
@given(st.tuples(windows, windows) | st.tuples(windows, st.slices(500), st.integers(0, 2)))
def test_a_window_holds_the_pyramids_pixels(pairs, key):
    for quick, expected in pairs:
        assert np.array_equal(np.asarray(quick[key]), expected[key])


def test_only_a_screenful_is_read_at_once(pairs, monkeypatch):
    monkeypatch.setattr(module, "_MOST_PIXELS", 500**2)
    level, _ = pairs[0]
    assert isinstance(level[:400, :400], np.ndarray)
    assert isinstance(level[:, :], dask.array.Array)
