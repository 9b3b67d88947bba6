import pytest

from napari_glioma.slide import open_slide
from tests.analyses import random_analysis, without_tissue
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
    return without_tissue(withheld)
