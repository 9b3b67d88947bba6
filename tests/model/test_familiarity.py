import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import mahalanobis

from napari_glioma.model.familiarity import Familiarity, surroundings


def test_surroundings_are_a_gaussian_mean_over_tissue():
    rng = np.random.default_rng(0)
    features, tissue = rng.random((1, 64, 1)), rng.random((1, 64)) < 0.7
    context, glass = surroundings(features, tissue.astype(float), tissue)

    def blur(values):
        return gaussian_filter(values.reshape(8, 8).astype(float), 2, mode="constant", truncate=5).ravel()[tissue[0]]

    assert np.allclose(context[:, 0], blur(features[..., 0] * tissue) / blur(tissue), atol=1e-5)
    assert np.allclose(glass, 1 - blur(tissue) / blur(np.ones(64)), atol=1e-5)


def test_the_distance_is_mahalanobis():
    rng = np.random.default_rng(0)
    sample = rng.normal(size=(3000, 6)) @ (np.eye(6) * 3 + rng.normal(size=(6, 6)) / 2) + 5
    familiarity = Familiarity.fitted(torch.tensor(sample).float(), torch.zeros(3000), np.zeros(3000, int))
    point = rng.normal(size=6) * 4
    distances = familiarity.distances(np.tile(point, (1, 64, 1)), np.ones((1, 64)), np.ones((1, 64), bool))
    expected = mahalanobis(point, sample.mean(0), np.linalg.inv(np.cov(sample.T))) ** 2 / 6
    assert np.exp(distances) == pytest.approx(expected, rel=0.03)


def test_only_what_glass_does_within_an_image_is_excused():
    rng = np.random.default_rng(0)
    image = np.repeat(np.arange(100), 40)
    torn, rim = rng.random(100)[image] / 2, rng.random(4000) / 2
    context = rng.normal(size=(4000, 32)) * np.exp((5 * torn + 2 * rim) / 2)[:, None]
    familiarity = Familiarity.fitted(torch.tensor(context).float(), torch.tensor(torn + rim).float(), image)
    assert familiarity.glass_effect.item() == pytest.approx(2, abs=0.1)
