"""A slide's review on disk, shared safely between windows and processes."""

import itertools
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.files import data_folder, write_text
from napari_glioma.core.record import Record
from napari_glioma.review.findings import Findings, merge
from napari_glioma.rois import Roi, RoiClass, new_id

FORMAT_VERSION = 1
LOCK_SECONDS = 5


class _File(Record):
    format_version: int
    slide_fingerprint: str
    lineage: str
    """Stays the same from save to save. In a file of another lineage, a missing region is not a deleted one."""
    conclusion: str
    known_glioma: bool = False
    classes: tuple[RoiClass, ...]
    rois: tuple[Roi, ...]


@dataclass(frozen=True)
class _Version:
    text: str
    lineage: str
    findings: Findings


class Store:
    """One folder a slide, which normally holds one file.

    A file that cannot be read is never touched: the review moves to the next free name. Should that file become
    readable again, it is merged with the other.
    """

    def __init__(self, fingerprint: str) -> None:
        self.folder = data_folder() / "reviews" / fingerprint
        self.problems: dict[Path, str] = {}
        self._fingerprint = fingerprint
        self._seen: dict[Path, _Version] = {}

    def load(self) -> Findings:
        """What is saved. This writes nothing, so that it works in a folder that is read-only."""
        versions = self._read_all()
        findings = self._merged(Findings(), versions)
        self._seen = versions
        return findings

    def save(self, findings: Findings) -> Findings:
        """Merge in whatever others have saved meanwhile, save the result and return it."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "lock", timeout=LOCK_SECONDS):
                versions = self._read_all()
                findings = self._merged(findings, versions)
                target, *spares = list(versions) or [self._free_path()]
                version = self._version(findings, versions[target].lineage if versions else new_id())
                if version != versions.get(target):
                    write_text(target, version.text)
                self._seen = versions | {target: version}
                for spare in spares:
                    with suppress(OSError):  # The save has succeeded, and a spare that stays does no harm.
                        spare.unlink()
        except Timeout as error:
            raise GliomaError("Another window keeps this slide's review locked. Close that window.") from error
        except OSError as error:
            raise GliomaError(
                f"Could not write in {self.folder}: {error.strerror or error}. "
                "Check that the folder is writable and has free space."
            ) from error
        return findings

    def _merged(self, findings: Findings, versions: dict[Path, _Version]) -> Findings:
        for path, version in versions.items():
            seen = self._seen.get(path)
            base = seen.findings if seen and seen.lineage == version.lineage else Findings()
            findings = merge(base, findings, version.findings)
        return findings

    def _read_all(self) -> dict[Path, _Version]:
        versions = {}
        self.problems = {}
        for path in sorted(self.folder.glob("review-*.json")):
            try:
                versions[path] = self._read(path)
                continue
            except GliomaError as error:
                cause = str(error)
            except OSError as error:
                cause = f"could not be read ({error.strerror})"
            except (ValueError, LookupError, TypeError, RecursionError):
                cause = "is damaged; restore it from a backup, or move it away"
            self.problems[path] = (
                f"The saved review {path} {cause}. It is left as it is, and new work is saved beside it."
            )
        return versions

    def _read(self, path: Path) -> _Version:
        text = path.read_text(encoding="utf-8-sig")
        if (seen := self._seen.get(path)) and seen.text == text:
            return seen
        stored = json.loads(text)
        if stored["format_version"] > FORMAT_VERSION:
            raise GliomaError("was written by a newer napari-glioma; upgrade to open it")
        for roi in stored["rois"]:
            roi.setdefault("by_model", bool(roi["reason"]))
        file = _File.model_validate(stored)
        if file.slide_fingerprint != self._fingerprint:
            raise GliomaError("belongs to another slide")
        rois = {roi.id: roi for roi in file.rois}
        return _Version(text, file.lineage, Findings(rois, file.classes, file.conclusion, file.known_glioma))

    def _version(self, findings: Findings, lineage: str) -> _Version:
        file = _File(
            format_version=FORMAT_VERSION,
            slide_fingerprint=self._fingerprint,
            lineage=lineage,
            conclusion=findings.conclusion,
            known_glioma=findings.known_glioma,
            classes=findings.classes,
            rois=tuple(findings.rois.values()),
        )
        return _Version(file.model_dump_json(), lineage, findings)

    def _free_path(self) -> Path:
        paths = (self.folder / f"review-{number}.json" for number in itertools.count(1))
        return next(path for path in paths if path not in self.problems)
