"""All the state of one dock."""

from pathlib import Path

from napari_glioma.inference.worker import Worker
from napari_glioma.rois import is_annotation_file
from napari_glioma.session.analyser import Analyser
from napari_glioma.session.case import Case
from napari_glioma.session.conclusion import Conclusion
from napari_glioma.session.display import Display
from napari_glioma.session.exports import Exports
from napari_glioma.session.notices import Notices
from napari_glioma.session.questions import Questions
from napari_glioma.session.regions import Regions
from napari_glioma.session.slides import Slides
from napari_glioma.session.stored_reviews import StoredReviews
from napari_glioma.session.suggestions import Suggestions
from napari_glioma.session.tasks import TaskRunner
from napari_glioma.slide import Slide


class Session:
    """Each part listens only to those before it, so all are up to date by the time that a view hears of a change."""

    def __init__(self, runner: TaskRunner, worker: Worker) -> None:
        self.runner, self._worker = runner, worker
        self.notices = notices = Notices()
        self.slides = slides = Slides(runner, notices)
        self.regions = regions = Regions(runner, notices, slides)
        self.conclusion = Conclusion(runner, notices, slides)
        self.stored_reviews = StoredReviews(runner, notices, slides)
        self.analyser = analyser = Analyser(runner, notices, slides, worker)
        self.questions = Questions(runner, notices, slides, regions, analyser)
        self.suggestions = Suggestions(runner, notices, slides, regions, analyser)
        self.case = Case(runner, notices, slides, analyser)
        self.display = Display(regions, analyser, self.questions)
        self.exports = Exports(runner, notices, slides, analyser)

    def open_files(self, paths: list[Path], already_open: tuple[Slide, ...] = ()) -> None:
        """Open the slides and folders among `paths`, and import the annotation files into the one slide."""
        regions = [path for path in paths if is_annotation_file(path)]
        slides = [path for path in paths if path not in regions]
        if not slides:
            self.regions.import_files(regions)
            return

        def then() -> None:
            if regions and [self.slides.path] == [path.absolute() for path in slides]:
                self.regions.import_files(regions)
            elif regions:
                self.notices.warn("The regions were not imported: drop them on the one slide that they belong to.")

        self.slides.add(slides, then, already_open)

    def close(self) -> None:
        """Stop all work but exports, without waiting. `runner.join` waits for those."""
        self.slides.close()
        self.exports.afterwards(self._worker.close)
        self.runner.close()
