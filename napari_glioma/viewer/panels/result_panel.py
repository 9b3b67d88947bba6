"""The second section: the call, or why there is none."""

from collections.abc import Callable
from dataclasses import dataclass, field

from qtpy.QtWidgets import QWidget

from napari_glioma.core.task import Task
from napari_glioma.export.verdict import percent
from napari_glioma.result import Analysis, Prediction, TaskResult
from napari_glioma.samples import SYNTHETIC_NAME
from napari_glioma.viewer import widgets
from napari_glioma.viewer.panels.bars import Bars
from napari_glioma.viewer.panels.quantile_window import QuantileWindow
from napari_glioma.viewer.state import words
from napari_glioma.viewer.state.workspace import Workspace

SYNTHETIC = "This slide is synthetic."
REAL_SAMPLES = "For a real one, choose a download from the Open menu."
REGION_ONLY = "The slide has no call. If this region is a diffuse glioma:"


@dataclass
class Wording:
    headline: str = ""
    meaning: list[str] = field(default_factory=list)
    bars: TaskResult | None = None
    cautions: list[str] = field(default_factory=list)
    facts: list[str] = field(default_factory=list)


class ResultPanel(QWidget):
    def __init__(self, workspace: Workspace, draw: Callable[[], object]) -> None:
        super().__init__()
        self._session, self._analyser, self._questions = workspace.session, workspace.analyser, workspace.questions
        self._display = display = workspace.display
        self.quantile_window = QuantileWindow(self, workspace)
        self.tasks = widgets.Chooser("The task of the bars and maps", lambda task: display.choose(task=task))
        self.quantiles = widgets.button("Spread", self.quantile_window.present, "Each class over the tissue")
        self.subject, self.headline = widgets.label(role="warning"), widgets.label(role="headline")
        self.meaning, self.bars = widgets.label(), Bars()
        self.caution, self.facts = widgets.label(role="warning"), widgets.label()
        self.draw = widgets.button("Draw a tumour region", draw, "Drag round solid tumour, for its own call (O)")
        self.draw.setObjectName("primary")
        self.unfamiliar = widgets.button("Show what is unfamiliar", lambda: display.choose(kind="unfamiliar"))
        self._way_on = widgets.holder(widgets.row(self.draw, self.unfamiliar))
        heading = widgets.heading("Result", self.tasks, None, self.quantiles)
        parts = (self.subject, self.headline, self.meaning, self.bars, self.caution, self._way_on, self.facts)
        self.setLayout(widgets.column(heading, *parts, spacing=2))
        for signal in (
            self._analyser.call_changed,
            self._questions.answers_changed,
            self._session.paths_changed,
            display.changed,
        ):
            signal.connect(self._show)
        self._show()

    def _show(self) -> None:
        analysis, call, task = self._analyser.analysis, self._analyser.call, self._display.task
        withheld = bool(call and call.status == "withheld")
        region = self._drawn_region() if withheld else None
        if analysis and call and task:
            less_artefacts = self._analyser.artefacts is not None and not region
            wording = _word(analysis, task, region or call, less_artefacts)
        else:
            wording = Wording(meaning=[self._why_none()])
        if self._session.path and self._session.path.name == SYNTHETIC_NAME:
            wording.facts += [SYNTHETIC, REAL_SAMPLES] if withheld and not wording.bars else [SYNTHETIC]

        tasks = analysis.tasks if analysis else ()
        self.tasks.offer(((each.name.capitalize(), each.name) for each in tasks), task and task.name)
        self.tasks.setVisible(len(tasks) > 1)
        self.quantiles.setEnabled(bool(call) and not withheld)
        widgets.say(self.subject, REGION_ONLY if region else "")
        self.subject.setToolTip(widgets.tip(call.reason or "" if call else ""))
        widgets.say(self.headline, wording.headline)
        widgets.say(self.meaning, " · ".join(wording.meaning))
        if task and wording.bars:
            self.bars.show_result(task, wording.bars)
        else:
            self.bars.clear()
        widgets.say(self.caution, " ".join(wording.cautions))
        self._way_on.setVisible(bool(call and call.tissue_mm2) and not wording.bars)
        widgets.say(self.facts, " ".join(wording.facts))
        made = analysis.provenance if analysis else None
        self.facts.setToolTip(widgets.tip(f"{made.model_name}, on {made.device} in {made.precision}" if made else ""))

    def _drawn_region(self) -> Prediction | None:
        roi, answers = self._session.draft or self._session.selected, self._questions.answers
        return answers.alone if answers and roi and not roi.reason else None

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


def _word(analysis: Analysis, task: Task, call: Prediction, less_artefacts: bool) -> Wording:
    less = " less artefacts" if less_artefacts else ""
    facts = [f"{call.tissue_mm2:,.1f} mm² of tissue{less}, {call.unfamiliar_fraction:.0%} unfamiliar. Research only."]
    cautions = []
    if call.unreadable_fraction:
        cautions.append(f"{percent(call.unreadable_fraction)} of the tissue is unreadable in the file.")
    if call.status == "withheld":
        return Wording("No call", cautions=[call.reason or "", *cautions], facts=facts)
    result = call.tasks[task.name]
    if result.poolings_disagree:
        views = "; ".join(f"{method}: {name}" for method, name in result.pooling_calls.items())
        cautions.append(f"The two methods disagree ({views}).")
    meaning = [f"{aspect.capitalize()}: {value}" for aspect, value in result.implies.items()]
    meaning += [f"{each.name.capitalize()}: {words.call(each, call)}" for each in analysis.tasks if each != task]
    return Wording(task.full_name(result.call or ""), meaning, result, cautions, facts)
