import numpy as np
from skimage.color import rgb_from_hed

from napari_glioma.model.stains import optical_density, separate_stains, stain_vectors


def stained(strengths):
    stains = rgb_from_hed[:2] / np.linalg.norm(rgb_from_hed[:2], axis=1, keepdims=True)
    rng = np.random.default_rng(0)
    amounts = rng.uniform(0.3, 1, (64, 64, 2)) * rng.integers(0, 2, (64, 64, 2))
    return (256 * np.exp(-amounts * strengths @ stains) - 0.5).astype(np.uint8), stains, amounts


def test_macenkos_method_finds_the_stains_that_were_mixed():
    pixels, stains, _ = stained([1.5, 1])
    density = optical_density(pixels).reshape(-1, 3)
    assert np.allclose(stain_vectors(density[density.max(1) > 0.15])[:2], stains, atol=0.03)


def test_normalised_stains_do_not_depend_on_their_strength():
    (weak, _, amounts), (strong, _, _) = stained([0.8, 1.2]), stained([1.8, 0.6])
    assert np.abs(separate_stains(weak).astype(int) - separate_stains(strong)).mean() < 3
    assert np.allclose(separate_stains(weak)[..., :2], 255 * np.exp(-2 * amounts), atol=12)
