"""The second section: the call, or why there is none."""

from qtpy.QtWidgets import QWidget

from napari_glioma.core.task import Task
from napari_glioma.result import Prediction
from napari_glioma.review.verdict import percent
from napari_glioma.samples import SYNTHETIC_NAME
from napari_glioma.viewer import widgets
from napari_glioma.viewer.panels.bars import Bars
from napari_glioma.viewer.panels.quantile_window import QuantileWindow
from napari_glioma.viewer.state import words
from napari_glioma.viewer.state.workspace import Workspace

SYNTHETIC = "This slide is synthetic: no patient is behind it."
REAL_SAMPLES = "For a real slide, choose a download from the Open menu."


class ResultPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session, self._analyser, self._display = workspace.session, workspace.analyser, workspace.display
        self.quantile_window = QuantileWindow(self, workspace)
        self.tasks = widgets.Chooser(
            "The question that the bars and maps answer", lambda task: self._display.choose(task=task)
        )
        self.quantiles = widgets.button(
            "Spread", self.quantile_window.present, "Each class's quantile function and share"
        )
        self.headline, self.bars = widgets.label(role="headline"), Bars()
        self.meaning, self.caution, self.facts = widgets.label(), widgets.label(role="warning"), widgets.label()
        self.setLayout(
            widgets.column(
                widgets.heading("Result", self.tasks, None, self.quantiles),
                self.headline,
                self.meaning,
                self.bars,
                self.caution,
                self.facts,
                spacing=2,
            )
        )
        for signal in (self._analyser.call_changed, self._display.changed, self._session.paths_changed):
            signal.connect(self._show)
        self._show()

    def _show(self) -> None:
        analysis, call, task = self._analyser.analysis, self._analyser.call, self._display.task
        synthetic = bool(self._session.path and self._session.path.name == SYNTHETIC_NAME)
        self.tasks.offer(
            ((each.name.capitalize(), each.name) for each in (analysis.tasks if analysis else ())), task and task.name
        )
        self.tasks.setVisible(self.tasks.count() > 1)
        self.quantiles.setEnabled(bool(call and call.status == "called"))
        headline, meaning, cautions, facts = "", [], [], [SYNTHETIC] * synthetic
        if not (analysis and call and task):
            self.bars.clear()
            meaning = [self._why_none()]
        elif call.status == "withheld":
            self.bars.clear()
            headline, cautions = "No call", [call.reason or ""]
            facts = [self._tissue(call), *facts, *[REAL_SAMPLES] * synthetic]
        else:
            result = call.tasks[task.name]
            self.bars.show_result(task, result)
            headline = task.full_name(result.call or "")
            meaning = [f"{aspect.replace('_', ' ').capitalize()}: {value}" for aspect, value in result.implies.items()]
            meaning += [
                f"{each.name.capitalize()}: {words.call(each, call)}" for each in analysis.tasks if each != task
            ]
            cautions, facts = _disagreement(task, call), [self._tissue(call), *facts]
        if call and call.unreadable_fraction:
            cautions.append(f"{percent(call.unreadable_fraction)} of the tissue is unreadable in the file.")
        widgets.say(self.headline, headline)
        widgets.say(self.meaning, " · ".join(filter(None, meaning)))
        widgets.say(self.caution, " ".join(cautions))
        widgets.say(self.facts, " ".join(facts))
        made = analysis.provenance if analysis else None
        self.facts.setToolTip(widgets.tip(f"{made.model_name}, on {made.device} in {made.precision}" if made else ""))

    def _why_none(self) -> str:
        if self._analyser.analysing:
            return "Analysing. The maps fill in from where you are looking."
        if not self._session.opened:
            return "For research only: this is not a diagnostic device."
        if not self._analyser.analysis:
            return "Press Analyse." if self._session.spacing else "This file gives no µm/px. Analyse will ask for it."
        if self._analyser.obstacle:
            return f"There is no call until the artefacts are left out of it. {self._analyser.obstacle}"
        return "Leaving the artefacts out of the call. If you cancelled that, press Analyse."

    def _tissue(self, call: Prediction) -> str:
        less = " less artefacts" if self._analyser.artefacts is not None else ""
        return f"{call.tissue_mm2:,.1f} mm²{less}, {call.unfamiliar_fraction:.0%} unfamiliar. Research only."


def _disagreement(task: Task, call: Prediction) -> list[str]:
    result = call.tasks[task.name]
    views = "; ".join(f"{method}: {name}" for method, name in result.pooling_calls.items())
    return [f"The two methods disagree ({views})."] if result.poolings_disagree else []
