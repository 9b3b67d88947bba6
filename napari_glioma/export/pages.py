"""HTML documents that load nothing else, and in which users' text stays text."""

from datetime import date, datetime
from functools import cache
from pathlib import Path

import jinja2
import numpy as np

from napari_glioma.core.files import write_text
from napari_glioma.core.version import __version__
from napari_glioma.core.wording import percent


def write_page(path: Path, template: str, **content: object) -> None:
    page = _templates().get_template(template).render(today=date.today(), version=__version__, **content)
    write_text(path, page.encode(errors="replace").decode())  # A file name need not be Unicode.


def figures(number: float) -> str:
    """Three significant figures, and never an exponent."""
    return np.format_float_positional(number, 3, fractional=False, trim="-")


def _moment(time: datetime) -> str:
    local = time.astimezone()
    return f"{local.day} {local:%B %Y, %H:%M %Z}"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"figures": figures, "moment": _moment, "percent": percent}
    return environment
