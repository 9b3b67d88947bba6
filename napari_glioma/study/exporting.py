"""A whole study as one folder: its tables, its summary, and each slide's files."""

import re
from collections import Counter
from pathlib import Path

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.progress import Progress, silent
from napari_glioma.core.spreadsheet import write_csv
from napari_glioma.result import TaughtClasses
from napari_glioma.review import current_reader
from napari_glioma.study.agreement import write_summary
from napari_glioma.study.codes import Codes
from napari_glioma.study.manifest import MANIFEST, Manifest, read_record, write_record
from napari_glioma.study.paths import path_key, short_names
from napari_glioma.study.sharing import fetch
from napari_glioma.study.slide_export import Examine, SlideExport
from napari_glioma.study.sources import Entry, is_export
from napari_glioma.study.study import CLASSES, Study
from napari_glioma.study.tables import COHORT_COLUMNS, STUDY_COLUMNS
from napari_glioma.study.worklist import reviews_in_order

TABLE, REGIONS, COHORT, SUMMARY_PAGE = "study.csv", "regions.csv", "cohort.csv", "summary.html"
_OWN_FILES = (MANIFEST, TABLE, REGIONS, COHORT, SUMMARY_PAGE, CLASSES)


class WouldReplace(GliomaError):
    """Nothing was written, because files are in the way."""


def export_study(
    study: Study,
    out: Path,
    examine: Examine,
    *,
    key: Path | None = None,
    classes: Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[str]:
    """Write `study` into the folder `out`, and return a sentence for each thing that is missing from it.

    `examine` is asked only about slides whose marks no stored result follows, and for taught classes. With a `key`
    file, names are replaced by codes. `classes` is a file of taught classes, in place of the study's own. Files are
    replaced only with `overwrite`.
    """
    classes = classes or study.classes_file
    taught, protocol = read_record(TaughtClasses, classes) if classes else None, study.protocol
    for done, total in study.identify():
        progress("Reading the slides", done, total)
    entries = study.entries()
    problems = [each for entry in entries if entry.fingerprint for each in fetch(study, entry.fingerprint)]
    codes = _codes(key, out) if key else None
    slides = [
        SlideExport(entry, name, case, out / _folder_name(entry, name, coded=bool(codes)), examine, codes, taught)
        for entry, name, case in _named(study, entries, codes)
    ]
    targets = [*(out / name for name in _OWN_FILES), *(slide.folder for slide in slides)]
    if not overwrite and (taken := next((path for path in targets if path.exists()), None)):
        raise WouldReplace(f"{taken} already exists. Choose another folder, or ask for it to be overwritten.")
    if codes:
        codes.save()  # First, so that no file ever holds a code that the key lacks.
    for name in (MANIFEST, COHORT, CLASSES):
        (out / name).unlink(missing_ok=True)

    for done, slide in enumerate(slides):
        progress("Exporting the study", done, len(slides))
        slide.write()
    rows = [slide.row for slide in slides]
    write_csv(out / TABLE, rows, (*STUDY_COLUMNS, *max(rows, key=len)))
    write_csv(out / REGIONS, [row for slide in slides for row in slide.regions], ("slide", "case", "reviewer", "id"))
    write_summary(out / SUMMARY_PAGE, [slide.opinions for slide in slides])
    if not codes and (cohort := [slide.cohort_row for slide in slides if slide.cohort_row]):  # It holds paths.
        write_csv(out / COHORT, cohort, COHORT_COLUMNS)
    if taught:
        write_record(out / CLASSES, taught)
    listed = tuple(slide.listed for slide in slides if slide.listed)
    write_record(out / MANIFEST, Manifest(coded=bool(codes), protocol=protocol, slides=listed))
    progress("Exporting the study", len(slides), len(slides))
    return problems + [problem for slide in slides for problem in slide.problems]


def _codes(key: Path, out: Path) -> Codes:
    if key.resolve().is_relative_to(out.resolve()):
        raise GliomaError("The key must be kept apart from the coded study. Name a file outside its folder.")
    if any(out.glob("[!.]*")) and not (is_export(out) and read_record(Manifest, out / MANIFEST).coded):
        raise GliomaError(f"{out} holds files that may have names in them. Choose an empty folder for a coded study.")
    return Codes(key)


def _named(study: Study, entries: list[Entry], codes: Codes | None) -> list[tuple[Entry, str, str]]:
    """Each entry with the name of its slide and of its case. Slides of one name are told apart by their folders."""
    cases = [study.case_of(entry) for entry in entries]
    if codes is None:
        uses = Counter(entry.name for entry in entries)
        endings = short_names([str(entry.path or entry.name) for entry in entries])
        names = [ending if uses[e.name] > 1 and e.path else e.name for e, ending in zip(entries, endings, strict=True)]
        return list(zip(entries, names, cases, strict=True))
    named = [(entry, codes.slide(entry), codes.case(case)) for entry, case in zip(entries, cases, strict=True)]
    codes.reader(current_reader())
    for review in (review for entry in entries if entry.fingerprint for review in reviews_in_order(entry.fingerprint)):
        codes.learn(review)
    return sorted(named, key=lambda each: each[1])  # The order of the names would give them away.


def _folder_name(entry: Entry, name: str, coded: bool) -> str:
    stem = re.sub(r"[^\w-]+", "_", Path(name).stem).strip("-")[:48]
    return stem if coded else f"{stem}-{(entry.fingerprint or path_key(str(entry.path)))[:8]}"
