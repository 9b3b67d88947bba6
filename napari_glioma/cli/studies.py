"""The commands that hand a study on, and take one in."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_glioma.cli.terminal import Device, ModelFolder, Out, progress_bars, say
from napari_glioma.core.errors import GliomaError

if TYPE_CHECKING:
    from napari_glioma.analysis import Examination
    from napari_glioma.slide import Slide


def export(
    slides: Annotated[
        list[Path], typer.Argument(metavar="SLIDE...", help="Slides, folders, cohort tables, or what `analyze` wrote.")
    ],
    out: Out,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Replace every name by a code, and keep the key in this file.")
    ] = None,
    classes: Annotated[Path | None, typer.Option(metavar="FILE", help="Taught classes, to apply to all.")] = None,
    model: ModelFolder = None,
    device: Device = "auto",
    mpp: Annotated[float | None, typer.Option(help="µm/px, as it was given to `analyze`.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier export in DIR.")] = False,
) -> None:
    """Write study.csv, all regions, a summary, and each slide's GeoJSON, report, review and result."""
    import napari_glioma
    from napari_glioma.slide.resolution import checked_mpp
    from napari_glioma.study import importing
    from napari_glioma.study.exporting import SUMMARY_PAGE, TABLE, export_study
    from napari_glioma.study.sources import is_export
    from napari_glioma.study.study import Study

    chosen = cache(lambda: napari_glioma.load_model(model))
    with progress_bars() as progress:

        def examine(slide: "Slide", model_fingerprint: str) -> "Examination":
            if chosen().fingerprint != model_fingerprint:
                raise GliomaError("That needs another model. Name it with --model.")
            return napari_glioma.examine(slide, chosen(), device=device, progress=progress)

        for earlier in filter(is_export, slides):  # Its reviews count only once they are this computer's.
            importing.import_study(earlier, [each for each in slides if each != earlier], progress)
        study = Study(slides, None if mpp is None else checked_mpp(mpp))
        problems = export_study(study, out, examine, key=key, classes=classes, overwrite=overwrite, progress=progress)
    for problem in problems:
        say(problem)
    say(f"The study is in {out}: see {TABLE} and {SUMMARY_PAGE}.")
    if key:
        say(f"The key is {key}. Read the conclusions and notes before you pass the study on: they may name others.")
    if problems:
        raise typer.Exit(1)


def import_study(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `export` or `analyze` wrote.")],
    slides: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="A folder to look for the slides in.")
    ] = None,
) -> None:
    """Merge a study's reviews and results into this computer's."""
    from napari_glioma.study import importing

    with progress_bars() as progress:
        imported = importing.import_study(folder, slides or [], progress)
    for line in (*imported.warnings, imported.summary):
        say(line)
    if imported.missing:
        say("These slides were not found. Their reviews and results will show once you open them, under any name:")
        say("\n".join(f"  {name}" for name in imported.missing))
