import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from napari_glioma.export import export_overview, export_report
from napari_glioma.export.panels import map_panels
from napari_glioma.export.view import View
from napari_glioma.maps.colours import class_colours
from napari_glioma.result import Use
from napari_glioma.rois import Annotations, Roi
from tests.analyses import SUBTYPES, random_analysis
from tests.rois.shapes import square


class Page(HTMLParser):
    """What a browser would make of the report."""

    def __init__(self, html):
        super().__init__()
        self.html, self.text, self.tags, self.links = html, "", set(), []
        self.feed(html[html.index("<body>") :])

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += re.sub(r"\s+", " ", data)


@pytest.fixture
def report(tmp_path, slide):
    def report(analysis=None, rois=(), **options):
        export_report(tmp_path / "r.html", slide, analysis, Annotations(tuple(rois)), overwrite=True, **options)
        return Page((tmp_path / "r.html").read_text(encoding="utf-8"))

    return report


def test_the_report_holds_the_result_the_confirmed_regions_and_all_its_pictures(report, analysis):
    rois = [
        square(class_name="Necrosis", note="palisading"),
        Roi("line", [(0, 0), (30, 40)]),
        Roi("point", [(9, 9), (20, 20)]),
        square(name="pending", status="suggested"),
    ]
    page = report(analysis, rois, conclusion="I agree")
    for words in ("case & co", "Glioblastoma", "80%", "GBM, AA", "Grade: 4", "I agree", "Model random"):
        assert words in page.text
    for words in ("1. Necrosis", "0.04 mm²", "palisading", "100 µm", "40x (read at 2 µm/px)", "awaiting review (1)"):
        assert words in page.text
    assert "pending" not in page.text
    assert page.text.count("research use") == 1
    assert [link[:11] for link in page.links] == ["data:image/"] * (6 + 3)


def test_typed_text_stays_text(report):
    typed = '<script>"{{ 1 + 1 }}'
    page = report(rois=[square(name=typed, note=typed, class_name=typed)] * 31, conclusion=typed)
    assert "script" not in page.tags
    assert page.text.count(typed) == 3 * 31 + 1
    assert "not been analysed" in page.text


def test_a_withheld_report_gives_the_reason_and_no_probabilities(report, withheld):
    page = report(withheld)
    assert withheld.prediction.reason in page.text
    assert "Glioblastoma" not in page.html
    assert re.findall(r"\d+%", page.text) == [f"{withheld.prediction.unfamiliar_fraction:.0%}"]


def test_a_call_that_ignores_artefacts_is_never_printed(report, analysis):
    fold = [square(class_name="Artefact")]
    for stale in (None, analysis.prediction):
        text = report(analysis, fold, prediction=stale).text
        assert "before regions were marked as artefact" in text
        assert "80%" not in text
    assert (
        "left out" in report(analysis, fold, prediction=analysis.prediction.model_copy(update={"tissue_mm2": 1})).text
    )
    assert "80%" in report(analysis, [square(5000, class_name="Artefact")]).text


def test_certainty_is_never_claimed_and_disagreement_is_shown(report, analysis):
    subtype = analysis.prediction.tasks["subtype"].model_copy(
        update={
            "probabilities": dict(zip(SUBTYPES, (0, 0, 0, 0, 1), strict=True)),
            "pooling_calls": {"a": "O", "b": "A"},
        }
    )
    tasks = analysis.prediction.tasks | {"subtype": subtype}
    text = report(replace(analysis, prediction=analysis.prediction.model_copy(update={"tasks": tasks}))).text
    assert ">99%" in text
    assert "a says O, b says A" in text


def test_maps_lie_on_their_fields_to_the_far_corner(slide):
    slide.spacing = (1.7, 2.3)
    analysis = random_analysis((1024, 768), slide.spacing, origin=(-9.0, -5.0))
    analysis.maps.use[:] = Use.VOTES
    view = View.fitted(slide, (0, 0, 1024, 768), (500, 400), margin=0.02)
    panel = map_panels(view, np.zeros((400, 500, 3), np.uint8), analysis)[3]
    palette = np.array([list(bytes.fromhex(colour[1:])) for colour in class_colours(SUBTYPES).values()])
    scale = 400 / (768 * 2.3 * 1.04)
    for column, row in np.random.default_rng(0).integers((62, 9), (438, 391), (500, 2)):
        x, y = 512 + (column + 0.5 - 250) / scale / 1.7, 384 + (row + 0.5 - 200) / scale / 2.3
        likeliest = analysis.maps.instances["subtype"][analysis.maps.finest.index_at(x, y)].argmax()
        np.testing.assert_allclose(panel.pixels[row, column], 0.8 * palette[likeliest], atol=1)


@pytest.mark.parametrize(
    ("spacing", "resolution", "bar"),
    [((2, 2), 0.5, (100, "50 µm")), ((2, 2), 25, (80, "2 mm")), (None, 1, (100, "100 px"))],
)
def test_scale_bars_are_true(slide, spacing, resolution, bar):
    slide.spacing = spacing
    assert View(slide, (0, 0), resolution, (400, 300)).scale_bar() == bar


def test_the_overview_shows_every_class_colour(tmp_path, slide, analysis):
    export_overview(tmp_path / "o.png", slide, analysis)
    shown = {colour for _, colour in Image.open(tmp_path / "o.png").convert("RGB").getcolors(2**24)}
    assert {tuple(bytes.fromhex(colour[1:])) for colour in class_colours(SUBTYPES).values()} <= shown


def test_opening_a_review_imports_nothing_slow():
    code = "import sys, napari_glioma.export; print(sorted({'torch', 'matplotlib', 'qtpy'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_region_may_have_a_call_where_the_slide_has_none(report, analysis):
    withheld = replace(analysis, prediction=random_analysis(withheld=True).prediction)
    rois = [square(class_name="Necrosis"), square(class_name="<i>Tumour"), square(class_name="Normal")]
    page = report(withheld, rois, region_calls={rois[1].id: analysis.prediction, rois[2].id: withheld.prediction})
    assert "No call" in page.text
    assert "2. <i>Tumour: Glioblastoma 80% (or AA); IDH-wildtype 85%." in page.text
    assert "only if it is a diffuse glioma" in page.text
    assert "3. Normal: no call. Most of this tissue" in page.text
    assert page.text.count("80%") == 1
