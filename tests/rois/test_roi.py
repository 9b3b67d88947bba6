from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given

from napari_glioma.rois import STANDARD_CLASSES, Annotations, Roi
from napari_glioma.rois.geometry import snap
from tests.rois.shapes import rois, square


def test_a_keyhole_ring_is_a_polygon_with_a_hole():
    outer, inner = [(0, 0), (10, 0), (10, 10), (0, 10)], [(2, 2), (2, 4), (4, 4), (4, 2)]
    roi = Roi.from_shape("polygon", np.array([*outer, outer[0], *inner, inner[0]], np.float32))
    assert roi.geometry.equals(shapely.Polygon(outer, [inner]))


def test_holes_islands_and_parts_survive_as_one_ring():
    frame = shapely.box(0, 0, 50, 50) - shapely.box(10, 10, 30, 30) - shapely.box(35, 35, 40, 40)
    area = frame | shapely.box(15, 15, 20, 20) | shapely.box(80, 0, 90, 10)
    assert Roi.from_geometry(area).geometry.equals(area)


def test_a_bow_tie_keeps_both_wings():
    assert Roi("polygon", [(0, 0), (10, 10), (10, 0), (0, 10)]).geometry.area == pytest.approx(50)


def test_a_lasso_that_overshoots_its_start_has_no_hole():
    lasso = Roi("polygon", [(0, 1), (10, 1), (10, 10), (1, 10), (1, 0), (9, 0), (9, 9), (0, 9)])
    assert lasso.geometry.contains(shapely.Point(5, 5))


def test_a_rotated_ellipse_has_the_area_and_tips_of_its_axes():
    ellipse = Roi("ellipse", [(0, 0), (300, 400), (220, 460), (-80, 60)])
    assert ellipse.area_mm2((0.5, 2)) == pytest.approx(np.pi * 250 * 50 / 1e6, rel=1e-3)
    assert ellipse.geometry.exterior.distance(shapely.Point(260, 430)) < 1e-6


def test_measures_use_the_spacing_of_each_axis_and_are_unknown_without_one():
    line = Roi.from_shape("path", [(0, 0), (6, 2), (6, 3)])
    assert (line.length_um((0.5, 2)), line.area_mm2((0.5, 2)), line.shape_type) == (7, 0, "path")
    assert square().area_mm2(None) is None


def test_an_edited_copy_has_its_own_geometry():
    roi = square()
    assert roi.geometry.area == 100**2
    assert replace(roi, vertices=square(side=10).vertices).geometry.area == 100


@pytest.mark.parametrize("vertices", [[], [(0, float("nan"))] * 4, [(0, 1e30)] * 4, [(0, 0), (1, 1)]])
def test_impossible_vertices_are_refused(vertices):
    with pytest.raises(ValueError):
        Roi("rectangle", vertices)


@given(rois())
def test_geometry_is_valid_before_and_after_snapping(roi):
    for geometry in (roi.geometry, snap(roi.geometry)):
        assert geometry.is_valid
        assert not geometry.is_empty
        assert geometry.geom_type != "GeometryCollection"


@given(rois())
def test_geometry_survives_becoming_vertices(roi):
    again = Roi.from_geometry(roi.geometry).geometry
    assert again.area == pytest.approx(roi.geometry.area)
    assert again.hausdorff_distance(roi.geometry) < 1e-6


def test_only_confirmed_regions_wear_their_class_colour_or_count_as_artefact():
    marked = [square(class_name="Artefact", status=status) for status in ("confirmed", "suggested", "rejected")]
    annotations = Annotations((*marked[1:], square(200, class_name="artifact")))
    assert [roi.tissue_type for roi in annotations.rois] == [None, None, "artefact"]
    assert annotations.colour(marked[0]) == STANDARD_CLASSES[-1].colour
    assert len({annotations.colour(roi) for roi in marked}) == 3


def test_a_flat_ellipse_is_a_line():
    assert Roi("ellipse", [(0, 0), (100, 300), (100, 300), (0, 0)]).geometry.geom_type == "LineString"
