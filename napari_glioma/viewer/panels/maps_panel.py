"""The third section: which map lies over the slide."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSlider, QWidget

from napari_glioma.viewer import widgets
from napari_glioma.viewer.panels.contact_sheet import ContactSheet
from napari_glioma.viewer.state.display import KINDS
from napari_glioma.viewer.state.workspace import Workspace


class MapsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._analyser, self._display = analyser, display = workspace.analyser, workspace.display
        self.contact_sheet = ContactSheet(self, workspace)
        self.kinds = widgets.Chooser("Map (M)", lambda kind: display.choose(kind=kind))
        self.scales = widgets.Chooser("Scale (S)", self._on_scale)
        self.heads = widgets.Chooser("Attention head (D)", lambda head: display.choose(head=head, kind="attention"))
        self.classes = widgets.Chooser("Class (D)", lambda name: display.choose(class_name=name))
        self.pin = widgets.button("Pin", display.toggle_pin, "Keep this scale and head as a layer", checkable=True)
        self.sheet = widgets.button("All heads", self.contact_sheet.present, "Every head at every scale (G)")
        self.compare = widgets.button("Side by side", self.toggle_side_by_side, "Beside plain H&E (C)", checkable=True)
        self.hide_all = widgets.button("Hide", self.toggle_hidden, "Hide every overlay (H)", checkable=True)
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(5, 100)
        self.opacity.setFixedWidth(64)
        self.opacity.setToolTip("Opacity ([ and ])")
        self.opacity.setAccessibleName("Opacity")
        self.opacity.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.opacity.valueChanged.connect(lambda value: display.choose(opacity=value / 100))
        choices = widgets.row(self.scales, self.heads, self.classes, self.pin, self.sheet)
        choices.setStretch(0, 5)
        choices.setStretch(1, 2)
        self._choices = widgets.holder(choices)
        self.setLayout(
            widgets.column(
                widgets.heading("Maps", self.kinds, self.opacity, self.compare, self.hide_all), self._choices
            )
        )
        for signal in (display.changed, analyser.call_changed):
            signal.connect(self._show)
        self._show()

    def toggle_hidden(self) -> None:
        self._display.choose(hidden=not self._display.choice.hidden)

    def toggle_side_by_side(self) -> None:
        self._display.choose(side_by_side=not self._display.choice.side_by_side)

    def next_detail(self) -> None:
        (self.classes if self._display.kind == "predictions" else self.heads).step()

    def _on_scale(self, scale: int | None) -> None:
        self._display.choose(scale=scale, kind="uncertainty" if self._display.kind == "uncertainty" else "attention")

    def _show(self) -> None:
        display, maps = self._display, self._analyser.maps
        kind, task, choice = display.kind, display.task, display.choice
        scales = [(each.fields.scale.label, i) for i, each in enumerate(maps.attention)] if maps else []
        heads = [(f"Head {head + 1}", head) for head in range(maps.heads if maps else 0)]
        classes = [(f"Probability of {task.full_name(name)}", name) for name in task.classes] if task else []
        self.kinds.offer(((KINDS[each], each) for each in display.kinds), kind)
        self.scales.offer([*scales, ("Follow the zoom", None)], None if choice.scale is None else display.scale)
        self.heads.offer([("Mean", None), *heads], display.head)
        self.classes.offer([("The likeliest class", None), *classes], display.class_name)
        self.kinds.setEnabled(maps is not None)
        self._choices.setEnabled(maps is not None)
        self.classes.setVisible(kind == "predictions")
        self.scales.setVisible(kind != "predictions")
        self.scales.setEnabled(kind in ("attention", "uncertainty"))
        for each in (self.heads, self.pin):
            each.setVisible(kind != "predictions")
            each.setEnabled(kind == "attention")
        self.sheet.setEnabled(self._analyser.finished is not None)
        self.pin.setChecked(display.pin in choice.pins)
        self.compare.setChecked(choice.side_by_side)
        self.hide_all.setChecked(choice.hidden)
        self.opacity.setValue(round(choice.opacity * 100))
