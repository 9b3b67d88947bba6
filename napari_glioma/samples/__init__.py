"""Slides to try the product on: a synthetic one that ships with it, and real ones to download."""

from pathlib import Path

from napari_glioma.samples.tcga import TCGA_SAMPLES, Sample, fetch_sample

__all__ = ["SYNTHETIC_NAME", "TCGA_SAMPLES", "Sample", "fetch_sample", "synthetic_slide"]

SYNTHETIC_NAME = "synthetic-glioma.svs"


def synthetic_slide() -> Path:
    """The wheel carries the file inside this package; a checkout has it in `sample_data/`."""
    here = Path(__file__).parent
    installed = here / SYNTHETIC_NAME
    return installed if installed.exists() else here.parents[1] / "sample_data" / SYNTHETIC_NAME
