"""Real glioma slides from The Cancer Genome Atlas, fetched from the Genomic Data Commons when a user asks."""

from dataclasses import dataclass
from pathlib import Path

from napari_glioma.core.errors import GliomaError
from napari_glioma.core.files import cache_folder
from napari_glioma.core.progress import Progress, silent

_GDC = "https://api.gdc.cancer.gov/data/"


@dataclass(frozen=True)
class Sample:
    patient: str
    diagnosis: str
    url: str
    md5: str
    size: int

    @property
    def key(self) -> str:
        return self.patient.lower()

    @property
    def title(self) -> str:
        return f"{self.patient}, {self.diagnosis}"

    @property
    def size_mb(self) -> int:
        return round(self.size / 1e6)


# Small open-access diagnostic slides, of patients that the bundled model was not trained on.
TCGA_SAMPLES = (
    Sample(
        "TCGA-19-1788",
        "glioblastoma",
        _GDC + "c95681f3-53d4-4b15-833d-ff68f171965e",
        "7d213c64840ea96e733dbd91bab54799",
        15_777_287,
    ),
    Sample(
        "TCGA-DU-A7TC",
        "astrocytoma",
        _GDC + "8dbc7038-8501-44fd-8b66-39b50e30a178",
        "963fbe510fb07e95f77cb1e93f94c6dd",
        36_132_157,
    ),
    Sample(
        "TCGA-CS-4941",
        "anaplastic astrocytoma",
        _GDC + "c0448c2d-44c5-4e75-a429-af976f813299",
        "2107141197e7d1b5d988c1b30e5ff729",
        40_957_765,
    ),
    Sample(
        "TCGA-HT-7472",
        "oligodendroglioma",
        _GDC + "10f51721-57c8-4b26-885e-195a2dde469a",
        "361a6b4ef522eda02aaded1b6803257f",
        61_018_467,
    ),
    Sample(
        "TCGA-FG-6692",
        "anaplastic oligodendroglioma",
        _GDC + "0702cf70-dce3-40a2-b560-e769350e2984",
        "9f87128ba2b5a8520917295940ccf974",
        122_312_649,
    ),
)


def fetch_sample(sample: Sample, progress: Progress = silent) -> Path:
    """The sample's file in the cache, downloaded unless it is there. It takes its name only once its MD5 is right."""
    import pooch  # Slow to import, and seldom needed.

    downloader = pooch.HTTPDownloader(progressbar=_Bar(sample, progress), chunk_size=2**18, timeout=30)
    folder = cache_folder() / "samples"
    try:
        return Path(pooch.retrieve(sample.url, f"md5:{sample.md5}", f"{sample.patient}.svs", folder, None, downloader))
    except OSError as error:
        raise GliomaError(
            f"Could not download {sample.patient} ({error.strerror or type(error).__name__}). Check the connection "
            f"and the space in {folder}, or fetch {sample.url} elsewhere and open that file."
        ) from error
    except ValueError as error:
        raise GliomaError(f"The download of {sample.patient} arrived damaged and was discarded. Try again.") from error


class _Bar:
    """The part of tqdm that pooch calls."""

    def __init__(self, sample: Sample, progress: Progress) -> None:
        self._sample, self._progress, self._done = sample, progress, 0

    def update(self, count: int) -> None:
        self._done = min(self._done + count, self._sample.size)
        self._progress(f"Downloading {self._sample.patient}", self._done, self._sample.size)

    def reset(self) -> None:
        """pooch resets a finished bar before it fills it, which would show as a step back."""

    def close(self) -> None:
        pass
