"""Messages and progress, on standard error, and the options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich import progress as bars
from rich.console import Console

from napari_glioma.core.progress import Progress


class Precision(StrEnum):
    auto = "auto"
    fp32 = "fp32"


Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")]
ModelFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A folder that `train` wrote; else the bundled model.")
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda:N or mps.")]
PrecisionOption = Annotated[
    Precision, typer.Option(help="auto takes the quickest that the device has; fp32 is the reference.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Encode on this Dask cluster.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one line a slide.")]

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    _console.print(message)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage that is under way or, in a log, a line as each stage starts."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
    )
    shown: dict[str, bars.TaskID] = {}
    display = bars.Progress(
        *columns, console=_console, transient=True, redirect_stdout=False, disable=not _console.is_terminal
    )

    def report(stage: str, done: int, total: int) -> None:
        if stage not in shown:
            shown[stage] = display.add_task(stage)
            if display.disable:
                say(stage)
        display.update(shown[stage], completed=done, total=total, visible=done < total, refresh=done >= total)

    with display:
        yield report
