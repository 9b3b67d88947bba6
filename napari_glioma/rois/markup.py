"""What the XML formats share."""

import io
import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, ParseError, indent, tostring

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse
from numpy.typing import NDArray

from napari_glioma.core.errors import GliomaError
from napari_glioma.rois.importing import Importer
from napari_glioma.rois.limits import MAX_NESTING, too_many

_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def parse(data: bytes) -> Element:
    depth = 0
    try:
        for event, element in iterparse(io.BytesIO(data), ("start", "end")):
            element.tag = element.tag.rpartition("}")[2]
            depth += 1 if event == "start" else -1
            if depth > MAX_NESTING:
                raise too_many("levels of nesting", MAX_NESTING)
    except DefusedXmlException as error:
        raise GliomaError("it declares XML entities, which are never expanded") from error
    except (ParseError, ValueError, LookupError) as error:
        raise GliomaError(f"it is not whole XML ({error})") from error
    return element


def serialise(root: Element) -> str:
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + _ILLEGAL.sub("\ufffd", tostring(root, "unicode")) + "\n"


def read_vertices(elements: Iterable[Element], importer: Importer) -> NDArray[np.float64]:
    return importer.vertices([(each.get("X", ""), each.get("Y", "")) for each in elements])


def position(vertex: Sequence[float]) -> dict[str, str]:
    return {"X": f"{vertex[0]:.2f}", "Y": f"{vertex[1]:.2f}"}


def pieces_by_region(elements: Iterable[Element]) -> list[list[Element]]:
    """Neither format has shapes of several pieces, so ours are written as elements that share a `roi` id."""
    groups: dict[object, list[Element]] = {}
    for element in elements:
        groups.setdefault(element.get("roi") or element, []).append(element)
    return list(groups.values())
