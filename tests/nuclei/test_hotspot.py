import numpy as np
import pytest
import shapely

from napari_glioma.core.scale import Scale
from napari_glioma.nuclei import best_area
from napari_glioma.result import Fields

CELLS = np.argwhere(np.ones((30, 40))).astype(np.int32)
FIELDS = Fields(Scale(name="fine", field_um=100, read_mpp=2), (13.5, 70), (200.3, 100.1), (30, 40), CELLS)
FIELD_AREA = 200.3 * 100.1
ALL = np.ones(len(CELLS), bool)


def hill(row, column, height):
    return height * np.exp(-((CELLS - (row, column)) ** 2).sum(axis=1) / 30)


def nuclei_in(geometry, counts):
    return shapely.area(shapely.box(*FIELDS.boxes.T) & geometry) @ counts / FIELD_AREA


@pytest.mark.parametrize("square", [False, True])
def test_the_densest_voting_tissue_is_chosen(square):
    counts = 5 + hill(8, 8, 90) + hill(20, 30, 60) + hill(22, 8, 30)
    voting = CELLS.max(axis=1) > 15
    best = best_area(FIELDS, counts, voting, 0.5, square)
    assert best.geometry.centroid.distance(shapely.Point(FIELDS.centres[20 * 40 + 30])) < 100
    assert best.mm2 == pytest.approx(0.5) and best.geometry.area == pytest.approx(50 * FIELD_AREA)
    assert best.count == round(nuclei_in(best.geometry, counts))


@pytest.mark.parametrize("seed", range(5))
def test_a_stretch_is_one_piece_of_voting_fields(seed):
    random = np.random.default_rng(seed)
    counts, voting = random.poisson(20, len(CELLS)), random.random(len(CELLS)) < 0.8
    best = best_area(FIELDS, counts, voting, 1)
    inside = FIELDS.within(best.geometry)
    assert isinstance(best.geometry, shapely.Polygon) and inside.sum() == 100 and voting[inside].all()
    assert best.count == counts[inside].sum()


def test_no_other_square_holds_more():
    random = np.random.default_rng(0)
    counts = random.exponential(20, len(CELLS))
    best = best_area(FIELDS, counts, ALL, 0.4**2, square=True)
    windows = np.lib.stride_tricks.sliding_window_view(counts.reshape(30, 40), (4, 4))
    assert best.count == round(windows.sum(axis=(2, 3)).max())


def test_a_small_fragment_is_given_whole_or_framed_in_the_middle():
    voting = (np.abs(CELLS - (14, 20)) <= 1).all(axis=1)
    piece, frame = (best_area(FIELDS, 10 * ALL, voting, 1, square) for square in (False, True))
    assert (piece.mm2, piece.count, frame.mm2, frame.count) == pytest.approx((0.09, 90, 1, 90))
    assert frame.geometry.centroid.distance(piece.geometry.centroid) < 120
    assert best_area(FIELDS, 10 * ALL, voting, 100, square=True).count == 90


def test_nothing_votes_or_no_area_is_asked():
    assert best_area(FIELDS, 10 * ALL, ~ALL, 1) is None
    with pytest.raises(ValueError, match="above 0"):
        best_area(FIELDS, 10 * ALL, ALL, 0)
