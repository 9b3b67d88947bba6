from dataclasses import replace

import pytest
from shapely import box

from napari_glioma.core import preprocessing
from napari_glioma.result import Marks, Use, recall, remember
from tests.analyses import random_analysis

SLIDE, SPACING = "0" * 32, (1.0, 1.0)


@pytest.mark.parametrize("name", ["PREPROCESSING", "__version__"])
def test_a_result_does_not_outlive_its_version(monkeypatch, name):
    remember(random_analysis())
    assert recall(SLIDE, SPACING)
    monkeypatch.setattr(preprocessing, name, "99")
    assert recall(SLIDE, SPACING) is None


def test_another_models_result_and_a_partial_one_are_not_recalled():
    remember(analysis := random_analysis())
    assert recall(SLIDE, SPACING, analysis.provenance.model_fingerprint)
    assert recall(SLIDE, SPACING, "another") is None
    remember(replace(analysis, maps=replace(analysis.maps, unreadable=analysis.maps.finest)))
    assert recall(SLIDE, SPACING) is None


def test_a_result_that_rests_on_marks_is_recalled_only_with_them():
    analysis = random_analysis()
    remember(replace(analysis, prediction=analysis.prediction.model_copy(update={"known_glioma": True})))
    analysis.maps.use[0] = Use.MARKED
    remember(analysis)
    remember(analysis, Marks(left_out=box(0, 0, 9, 9)))
    assert recall(SLIDE, SPACING) is None
    assert recall(SLIDE, SPACING, marks=Marks(known_glioma=True)).prediction.known_glioma
    assert recall(SLIDE, SPACING, marks=Marks(tumour=box(0, 0, 5, 5), left_out=box(0, 0, 9, 9).reverse()))
    assert recall(SLIDE, SPACING, marks=Marks(left_out=box(0, 0, 9, 10))) is None
