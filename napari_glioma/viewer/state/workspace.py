"""All the state of one dock."""

from napari_glioma.viewer.state.analyser import Analyser
from napari_glioma.viewer.state.case import Case
from napari_glioma.viewer.state.display import Display
from napari_glioma.viewer.state.engine import Engine
from napari_glioma.viewer.state.guide import Guide
from napari_glioma.viewer.state.questions import Questions
from napari_glioma.viewer.state.session import Session


class Workspace:
    """Each part listens to those before it, so they are all up to date by the time that a view hears of a change."""

    def __init__(self) -> None:
        self.session = Session()
        self.analyser = Analyser(self.session, Engine())
        self.questions = Questions(self.session, self.analyser)
        self.guide = Guide(self.session, self.analyser)
        self.case = Case(self.session, self.analyser)
        self.display = Display(self.session, self.analyser, self.questions)
