"""A study: its slides, how they are grouped into cases, and what its readers have settled about it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.files import data_folder
from napari_glioma.slide import open_slide
from napari_glioma.study.known import KnownSlide, known_at, last_seen, note
from napari_glioma.study.manifest import MANIFEST, Manifest, Protocol, Stored, read_record, write_record
from napari_glioma.study.paths import path_key
from napari_glioma.study.sources import Entry, is_export, listed_in, natural_order

SHARED = "napari-glioma-study"
"""The folder that makes a study a shared one. It lies in the study's own, or beside its table."""
CLASSES = "classes.json"
_PROTOCOL = "protocol.json"


class _Case(Stored):
    case: str


class Study:
    """`sources` are slides, folders, cohort tables, or what `analyze` or `export` wrote. The first names the study.

    Making one lists its files and reads none of the slides, so it is quick however many there are.
    """

    def __init__(self, sources: Sequence[Path], mpp: float | None = None) -> None:
        self.sources = [source.absolute() for source in sources]
        self._mpp = mpp
        self._files: dict[Path, Entry] = {}
        self._expected: dict[str, Entry] = {}
        """By fingerprint, the slides that only a result or an export speaks of."""
        for entry in (entry for source in self.sources for entry in listed_in(source)):
            if entry.path:
                self._files.setdefault(entry.path, entry)
            elif entry.fingerprint:
                self._expected[entry.fingerprint] = _joined(entry, self._expected.get(entry.fingerprint))
        self._known = {path: known for path in self._files if (known := known_at(path))}
        if not self._files and not self._expected:
            raise GliomaError(f"There is no slide in {self.sources[0]}. Choose another folder.")

    @property
    def shared_folder(self) -> Path:
        first = self.sources[0]
        return (first if first.is_dir() else first.parent) / SHARED

    @property
    def is_shared(self) -> bool:
        return self.shared_folder.is_dir()

    @property
    def home(self) -> Path:
        """Where its protocol and its taught classes are kept."""
        return self.shared_folder if self.is_shared else data_folder() / "studies" / path_key(str(self.sources[0]))

    @property
    def protocol(self) -> Protocol:
        if (path := self.home / _PROTOCOL).exists():
            return read_record(Protocol, path)
        exports = (read_record(Manifest, each / MANIFEST).protocol for each in self.sources if is_export(each))
        return next(exports, Protocol())

    @protocol.setter
    def protocol(self, protocol: Protocol) -> None:
        write_record(self.home / _PROTOCOL, protocol)

    @property
    def classes_file(self) -> Path | None:
        """The classes that were taught for this study, or that came with it."""
        places = (self.home, *filter(is_export, self.sources))
        return next((place / CLASSES for place in places if (place / CLASSES).exists()), None)

    def entries(self) -> list[Entry]:
        """Each slide once, in natural order, with all that is known without opening any."""
        by_identity: dict[object, Entry] = {}
        for entry in (scene for file in self._files.values() for scene in self._scenes(file)):
            by_identity.setdefault(entry.fingerprint or entry.path, entry)
        for fingerprint, expected in self._expected.items():
            if fingerprint not in by_identity and (seen := last_seen(fingerprint)):
                expected = replace(expected, path=Path(seen.path), fingerprint=seen.fingerprint)
            here = by_identity.get(expected.fingerprint)
            by_identity[expected.fingerprint] = _joined(here, expected) if here else expected
        entries = [replace(each, mpp=self._mpp) if self._mpp else each for each in by_identity.values()]
        return sorted(entries, key=lambda each: (natural_order(each.name), natural_order(str(each.path))))

    def identify(self) -> Iterator[tuple[int, int]]:
        """Open each file that this computer has not seen, and yield how many are done and how many there are."""
        unknown = sorted(self._files.keys() - self._known.keys(), key=lambda path: natural_order(path.name))
        for done, path in enumerate(unknown):
            yield done, len(unknown)
            if known := _opened(path):
                for scene in known.scenes:
                    _opened(Path(scene))
                self._known[path] = known

    def joined(self, entry: Entry) -> Entry:
        """An entry that has just been identified, with what the study's results and exports say of it."""
        return entry if entry.results else _joined(entry, self._expected.get(entry.fingerprint or ""))

    def case_of(self, entry: Entry) -> str:
        """The case that the user put the slide in, or else the one that its table or export gives."""
        files = (folder / f"{entry.fingerprint}.json" for folder in (self.shared_folder / "cases", _own_cases()))
        return next((read_record(_Case, file).case for file in files if file.exists()), entry.case)

    def set_case(self, fingerprint: str, case: str) -> None:
        """The case belongs to the slide's content, so it holds in every study that has the slide."""
        for folder in [_own_cases(), *[self.shared_folder / "cases"] * self.is_shared]:
            write_record(folder / f"{fingerprint}.json", _Case(case=" ".join(case.split())))

    def _scenes(self, file: Entry) -> Iterator[Entry]:
        if not (file.path and (known := self._known.get(file.path))):
            yield file
            return
        for path in map(Path, known.scenes or [known.path]):
            scene = known_at(path) if known.scenes else known
            yield replace(
                file,
                path=path,
                name=scene.name if scene else path.name,
                fingerprint=scene.fingerprint if scene else None,
            )


def own_case(fingerprint: str) -> str:
    """The case that a slide was put in on this computer, if any."""
    path = _own_cases() / f"{fingerprint}.json"
    return read_record(_Case, path).case if path.exists() else ""


def offer_case(fingerprint: str, case: str) -> None:
    """Take over another computer's case for a slide, unless it has one here."""
    if case and not (path := _own_cases() / f"{fingerprint}.json").exists():
        write_record(path, _Case(case=case))


def _own_cases() -> Path:
    return data_folder() / "cases"


def _opened(path: Path) -> KnownSlide | None:
    with suppress(GliomaError), open_slide(path) as slide:  # The cause is told when somebody asks for the slide.
        return note(slide)
    return None


def _joined(entry: Entry, other: Entry | None) -> Entry:
    if other is None:
        return entry
    return replace(
        entry, case=entry.case or other.case, mpp=entry.mpp or other.mpp, results=entry.results + other.results
    )
