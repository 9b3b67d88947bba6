import numpy as np
import pytest
from scipy import ndimage

from napari_glioma.core.filters import majority, widen, window_sums


@pytest.mark.parametrize("radius", [0, 1, 2, 5, 20])
def test_the_filters_agree_with_scipy(radius):
    image, side = np.random.default_rng(radius).random((2, 30, 45)), 2 * radius + 1
    assert np.allclose(window_sums(image, radius), ndimage.uniform_filter(image, (1, side, side)) * side**2)
    assert np.array_equal(majority(image[0] > 0.5, radius), ndimage.median_filter(image[0] > 0.5, side))
    assert np.array_equal(widen(image[0] > 0.999, radius), ndimage.maximum_filter(image[0] > 0.999, side))
