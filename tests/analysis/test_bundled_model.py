"""The bundled model, whose encoder is fetched once."""

import subprocess
import sys

import numpy as np
import pytest
import shapely
from PIL import Image

from napari_glioma import analyze, examine, load_model, open_slide
from napari_glioma.model import encoder
from tests.slides import on_glass


@pytest.fixture(scope="module")
def model():
    return load_model()


def test_once_fetched_it_needs_no_network(model, monkeypatch):
    monkeypatch.delattr(encoder, "hf_hub_download")
    assert load_model().fingerprint == model.fingerprint


@pytest.mark.parametrize(
    ("name", "mpp"),
    [
        ("slides/pilocytic-40x.svs", None),
        ("slides/pilocytic-5x.svs", None),
        ("slides/meningioma-5x.svs", None),
        ("slides/pituitary-adenoma-5x.svs", None),
        ("formats/slides/CMU-1-Small-Region.svs", None),
        ("formats/slides/dicom_cmu_jpeg", None),
        ("formats/slides/luna_1065626.svs", None),
        ("formats/slides/XYC-half-mpp.tiff", None),
        ("formats/slides/tcga-cr-7395-01a-01-ts1.svs", 0.5),
        ("formats/slides/tcga-cr-7395-01a-01-ts1.svs", 1.0),
        ("formats/slides/tcga-cr-7395-01a-01-ts1.svs", 2.0),
    ],
)
def test_what_is_not_diffuse_glioma_gets_no_call(real_data, model, name, mpp):
    with open_slide(real_data / name, mpp) as slide:
        assert analyze(slide, model).prediction.status == "withheld"


def test_a_region_on_glass_in_a_jpeg_gets_the_same_answer(real_data, model, tmp_path):
    moves = []
    for path in sorted((real_data / "cohort" / "regions").iterdir())[::125]:
        Image.fromarray(on_glass(np.asarray(Image.open(path)), (900, 700), (301, 203))).save(
            tmp_path / "on.jpg", quality=90
        )
        with open_slide(path, 2) as alone, open_slide(tmp_path / "on.jpg", 2) as among:
            first, second = (
                analyze(slide, model).prediction.tasks["subtype"].probabilities for slide in (alone, among)
            )
        moves.append(max(abs(first[name] - second[name]) for name in first))
    assert np.median(moves) < 0.1


def test_solid_regions_of_a_real_glioma_get_a_high_grade_call(real_data, model):
    with open_slide(real_data / "slides" / "unlabelled-glioma-20x.svs") as slide:
        examination = examine(slide, model)
    squares = (
        shapely.Point(centre).buffer(500 / slide.mpp)
        for centre in examination.analysis.maps.attention[0].fields.centres
    )
    regions = [each for each in map(examination.region, squares) if each.status == "called" and each.tissue_mm2 > 0.6]
    assert len(regions) >= 5
    assert all(each.tasks["subtype"].implies["grade"] in ("3", "4") for each in regions)


def test_it_runs_without_the_imports_that_take_seconds():
    script = (
        "import sys, napari_glioma as glioma, napari_glioma.samples as samples;"
        "glioma.analyze(glioma.open_slide(samples.synthetic_slide()), glioma.load_model());"
        "print(sorted({'timm', 'torch._dynamo'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
