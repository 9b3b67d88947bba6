import pytest

from napari_glioma.slide import open_slide
from tests.slides import texture, write_slide


@pytest.fixture(scope="session")
def slide_file(tmp_path_factory):
    return write_slide(tmp_path_factory.mktemp("slide") / "case & co.svs", texture(1024, 768), mpp=2.0)


@pytest.fixture
def slide(slide_file):
    with open_slide(slide_file) as opened:
        yield opened


@pytest.fixture(autouse=True)
def reader(monkeypatch):
    monkeypatch.setenv("NAPARI_GLIOMA_READER", "Reader A")
