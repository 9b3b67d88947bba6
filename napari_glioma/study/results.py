"""A slide's stored results, on this computer or in the folders of its study."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.preprocessing import is_current
from napari_glioma.result import Analysis, Marks, load_analysis, recall, remember
from napari_glioma.result.storage import Header, load_header, remembered_at
from napari_glioma.slide import Slide, offer_mpp
from napari_glioma.study.sources import Entry
from napari_glioma.study.study import Study


@dataclass(frozen=True)
class StoredResult:
    path: Path
    header: Header
    follows_marks: bool
    """Whether it was reached with the marks that were asked for."""


def stored_result(entry: Entry, marks: Marks, spacing: tuple[float, float] | None = None) -> StoredResult | None:
    """The slide's result with these `marks`, or else one that rests on no regions. It must be at `spacing`, if given.

    The study's own results come before this computer's. One that `analyze --known-glioma` wrote keeps that word.
    """
    if not (fingerprint := entry.fingerprint):
        return None

    def usable(path: Path) -> Header | None:
        with suppress(GliomaError):
            made = (header := load_header(path)).provenance
            if made.slide_fingerprint == fingerprint and is_current(made.versions) and spacing in (None, made.spacing):
                return header
        return None

    own = [remembered_at(fingerprint, Marks(word)) for word in (False, True)]
    if not (plain := next(((path, header) for path in (*entry.results, *own) if (header := usable(path))), None)):
        return None
    path, header = plain
    marks = Marks(marks.known_glioma or header.prediction.known_glioma, marks.tumour, marks.left_out)
    exact = remembered_at(fingerprint, marks)
    if exact == own[header.prediction.known_glioma]:
        return StoredResult(path, header, True)
    marked = usable(exact)
    if marked and _subject(marked) == _subject(header):
        return StoredResult(exact, marked, True)
    return StoredResult(path, header, False)


def adopt(analysis: Analysis, marks: Marks | None = None) -> bool:
    """Keep another computer's result as this one's, unless it is outdated or already here. Says whether it was kept."""
    made = analysis.provenance
    marks = marks or Marks(analysis.prediction.known_glioma)
    here = recall(made.slide_fingerprint, made.spacing, made.model_fingerprint, marks)
    if here or not is_current(made.versions) or len(analysis.maps.unreadable):
        return False
    remember(analysis, marks)
    return True


def take_over(study: Study, entry: Entry) -> Entry:
    """Let the viewer see a slide as its study has it, at that µm/px and with that result. Returns it identified."""
    if entry.mpp or not entry.fingerprint:
        with entry.open() as slide:
            entry = study.joined(replace(entry, fingerprint=slide.fingerprint))
        with entry.open() as slide:
            keep_mpp(slide)
    for path in reversed(entry.results):
        with suppress(GliomaError):  # A damaged result is made again.
            if (analysis := load_analysis(path)).provenance.slide_fingerprint == entry.fingerprint:
                adopt(analysis)
    return entry


def keep_mpp(slide: Slide) -> None:
    """Make a µm/px that came from a study hold for whoever opens the slide next, as the model's process will."""
    if slide.mpp_given and slide.mpp:
        offer_mpp(slide.fingerprint, slide.mpp)


def _subject(header: Header) -> tuple[object, ...]:
    return header.provenance.model_fingerprint, header.provenance.spacing
