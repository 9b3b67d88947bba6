"""Fixtures that the session's tests and the viewer's share."""

import pytest

from tests.session.fakes import FakeModels
from tests.slides import texture, write_slide


@pytest.fixture
def models(monkeypatch):
    yield (models := FakeModels(monkeypatch))
    models.may_finish.set()
    models.forget()


@pytest.fixture(scope="session")
def slides(tmp_path_factory):
    """Three slides at 1 µm/px, each of its own size."""
    folder = tmp_path_factory.mktemp("slides")
    sizes = {"first": (3072, 2048), "second": (1536, 2560), "third": (900, 700)}
    return [
        write_slide(
            folder / f"{name}.svs", texture(*size, seed=seed, mpp=1), 1.0, compression="jpeg", label=texture(64, 48)
        )
        for seed, (name, size) in enumerate(sizes.items())
    ]
