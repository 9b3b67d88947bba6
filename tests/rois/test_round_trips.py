import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_glioma.core.errors import GliomaError
from napari_glioma.rois import FORMATS, Annotations, Roi, RoiClass, read_annotations, write_annotations
from napari_glioma.rois.geometry import snap
from tests.rois.shapes import a_slide, rois, square

CROPPED = a_slide(bounds_origin=(1000, 2000))
ROTATED = [(0, 0), (300, 400), (220, 460), (-80, 60)]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("trips") / "regions"


def written(file, format, *drawn, classes=(), **options):
    write_annotations(file, Annotations(drawn, classes), format, overwrite=True, **options)
    return file.read_text(encoding="utf-8")


def words(roi):
    return roi.id, roi.name, roi.class_name, roi.note, roi.status, roi.reason, roi.by_model


@pytest.mark.parametrize("format", FORMATS)
@given(st.lists(rois(), max_size=4))
def test_words_and_places_survive(file, format, drawn):
    written(file, format, *drawn, slide=CROPPED)
    annotations = read_annotations(file, slide=CROPPED)
    back = {roi.id: roi for roi in annotations.rois}
    assert (len(back), annotations.warnings) == (len(drawn), ())
    for roi in drawn:
        assert words(back[roi.id]) == words(roi)
        assert back[roi.id].geometry.area == pytest.approx(roi.geometry.area, abs=0.02 * roi.geometry.length + 1e-3)
        assert min(back[roi.id].geometry.hausdorff_distance(g) for g in (roi.geometry, snap(roi.geometry))) < 0.05


@pytest.mark.parametrize("format", FORMATS)
def test_kinds_holes_islands_and_colours_survive(file, format):
    rings = [shapely.box(-size, -size, size, size) for size in (40, 30, 20, 10)]
    drawn = [
        Roi.from_geometry((rings[0] - rings[1]) | (rings[2] - rings[3]), class_name="Stroma"),
        square(-35, -35, 50, class_name="Stroma"),
        Roi("ellipse", ROTATED),
        Roi("ellipse", square().vertices),
        Roi("rectangle", ROTATED),
        Roi("line", [(0, 0), (5, 5), (9, 0)]),
        Roi("point", [(1, 2), (3, 4)]),
    ]
    written(file, format, *drawn, classes=(RoiClass("Stroma", "#123456"),))
    back = read_annotations(file)
    assert [roi.kind for roi in back.rois] == [roi.kind for roi in drawn]
    assert all(one.matches(other) for one, other in zip(drawn, back.rois, strict=True))
    assert back.classes == (RoiClass("Stroma", "#123456"),)


@given(st.lists(rois(), max_size=4))
def test_geojson_keeps_qupaths_rules(file, drawn):
    text = written(file, "geojson", *drawn)
    assert "null" not in text
    for feature in json.loads(text)["features"]:
        geometry = shapely.from_geojson(json.dumps(feature["geometry"]))
        assert geometry.is_valid
        assert not geometry.is_empty
        assert geometry.geom_type != "GeometryCollection"
        assert all(round(value, 2) == value for value in shapely.get_coordinates(geometry).ravel().tolist())
        assert all(isinstance(value, str) for value in feature["properties"]["metadata"].values())
        if classification := feature["properties"].get("classification"):
            assert len(classification["color"]) == 3
            assert all(part.strip() and "\n" not in part for part in classification["name"].split(":"))


def test_only_an_upright_ellipse_is_flagged_as_one(file):
    text = written(file, "geojson", Roi("ellipse", square().vertices), Roi("ellipse", ROTATED))
    assert ["isEllipse" in feature["geometry"] for feature in json.loads(text)["features"]] == [True, False]


def test_only_geojson_counts_from_the_scanned_bounds(file):
    point = Roi("point", [(1010, 2020)])
    assert '"coordinates":[10.0,20.0]' in written(file, "geojson", point, slide=CROPPED)
    for format in ("asap", "imagescope"):
        assert 'X="1010.00" Y="2020.00"' in written(file, format, point, slide=CROPPED)


@pytest.mark.parametrize("format", FORMATS)
def test_other_programs_see_the_status_and_their_edits_win(file, format):
    text = written(file, format, Roi("ellipse", ROTATED, class_name="Tumour", status="suggested"))
    assert '"Suggested: Tumour"' in text
    file.write_text(text.replace("Suggested: Tumour", "Necrosis").replace("0.0 0.0 300.0", "7.0 0.0 300.0"))
    (back,) = read_annotations(file).rois
    assert (back.status, back.class_name, back.kind) == ("confirmed", "Necrosis", "polygon")


@pytest.mark.parametrize("format", ["asap", "imagescope"])
def test_markup_and_control_characters_stay_text_in_xml(file, format):
    root = ElementTree.fromstring(written(file, format, square(name="<b>", note='"/><b>\0', class_name="a&b")))
    assert not list(root.iter("b"))
    assert read_annotations(file).rois[0].note == '"/><b>\ufffd'


def test_asap_lists_every_group_that_it_uses(file):
    root = ElementTree.fromstring(written(file, "asap", square(class_name="a"), square(status="rejected"), square()))
    used = {each.get("PartOfGroup") for each in root.iter("Annotation")}
    assert {each.get("Name") for each in root.iter("Group")} == used - {"None"} == {"a", "Rejected"}


def test_nothing_is_overwritten_unasked_or_written_in_a_guessed_format(tmp_path):
    (tmp_path / "a.xml").write_text("precious")
    with pytest.raises(GliomaError, match="already exists"):
        write_annotations(tmp_path / "a.xml", Annotations())
    with pytest.raises(GliomaError, match="no annotation format"):
        write_annotations(tmp_path / "a.txt", Annotations())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize("format", FORMATS)
def test_every_real_file_imports_and_survives(real_data, file, format):
    paths = sorted((real_data / "formats" / "annotations").iterdir())
    assert paths
    for path in paths:
        first = read_annotations(path)
        assert first.rois
        write_annotations(file, replace(first, warnings=()), format, overwrite=True)
        back = {roi.id: roi for roi in read_annotations(file).rois}
        for roi in first.rois:
            assert words(back[roi.id]) == words(roi)
            assert back[roi.id].geometry.area == pytest.approx(roi.geometry.area, abs=0.01 * roi.geometry.length)
