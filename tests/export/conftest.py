from dataclasses import replace

import pytest

from napari_glioma.result import Attention, Maps
from napari_glioma.slide import open_slide
from tests.analyses import random_analysis
from tests.slides import texture, write_slide


@pytest.fixture(scope="session")
def tissue():
    return texture(1024, 768)


@pytest.fixture(scope="session")
def slide_file(tmp_path_factory, tissue):
    return write_slide(tmp_path_factory.mktemp("slide") / "case & co.svs", tissue, mpp=2.0)


@pytest.fixture
def slide(slide_file):
    with open_slide(slide_file) as opened:
        yield opened


@pytest.fixture
def analysis(slide):
    return random_analysis((slide.width, slide.height), slide.spacing, slide.fingerprint)


@pytest.fixture
def withheld(slide):
    return random_analysis((slide.width, slide.height), slide.spacing, slide.fingerprint, withheld=True)


@pytest.fixture
def empty(withheld):
    """The analysis of a slide without tissue."""
    maps = withheld.maps
    attention = tuple(
        Attention(replace(each.fields, cells=each.fields.cells[:0]), each.weights[:0], each.variance[:0])
        for each in maps.attention
    )
    instances = {task: values[:0] for task, values in maps.instances.items()}
    return replace(
        withheld, maps=Maps(attention, instances, maps.use[:0], maps.tissue[:0], maps.unreadable, maps.inked)
    )
