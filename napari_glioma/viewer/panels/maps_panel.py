"""The third section: which map lies over the slide."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSlider, QWidget

from napari_glioma.maps import MAPS
from napari_glioma.session.display import NO_MAP
from napari_glioma.session.session import Session
from napari_glioma.viewer import widgets
from napari_glioma.viewer.panels.contact_sheet import ContactSheet


class MapsPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._display = display = session.display
        self.contact_sheet = ContactSheet(self, session)
        self.kinds = widgets.Chooser("Map (M)", lambda name: display.choose(name=name))
        self.scales = widgets.Chooser("Scale (S)", self._on_scale)
        self.heads = widgets.Chooser("Attention head (D)", lambda head: display.choose(head=head, name="attention"))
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
        display.changed.connect(self._show)
        self._show()

    def toggle_hidden(self) -> None:
        self._display.choose(hidden=not self._display.preferences.hidden)

    def toggle_side_by_side(self) -> None:
        self._display.choose(side_by_side=not self._display.preferences.side_by_side)

    def next_detail(self) -> None:
        (self.classes if "task" in self._options else self.heads).step()

    @property
    def _options(self) -> tuple[str, ...]:
        name = self._display.choice.name
        return MAPS[name].options if name in MAPS else ()

    def _on_scale(self, scale: int | None) -> None:
        self._display.choose(scale=scale, name=self._display.choice.name if "scale" in self._options else "attention")

    def _show(self) -> None:
        display, options = self._display, self._options
        maps, task, choice, preferences = display.maps, display.task, display.choice, display.preferences
        scales = [(each.fields.scale.label, i) for i, each in enumerate(maps.attention)] if maps else []
        heads = [(f"Head {head + 1}", head) for head in range(maps.heads if maps else 0)]
        classes = [(f"Probability of {task.full_name(name)}", name) for name in task.classes] if task else []
        self.kinds.offer(
            (("No map" if each == NO_MAP else MAPS[each].label, each) for each in display.names), choice.name
        )
        self.kinds.setToolTip(widgets.tip(f"{MAPS[choice.name].explanation} (M)" if choice.name in MAPS else "Map (M)"))
        self.scales.offer([*scales, ("Follow the zoom", None)], None if preferences.scale is None else choice.scale)
        self.heads.offer([("Mean", None), *heads], choice.head)
        self.classes.offer([("The likeliest class", None), *classes], choice.class_name)
        self.kinds.setEnabled(maps is not None)
        self._choices.setEnabled(maps is not None)
        self.classes.setVisible("task" in options)
        for each, option in ((self.scales, "scale"), (self.heads, "head"), (self.pin, "head")):
            each.setVisible("task" not in options)
            each.setEnabled(option in options)
        self.pin.setChecked(display.pin in preferences.pins)
        self.compare.setChecked(preferences.side_by_side)
        self.hide_all.setChecked(preferences.hidden)
        self.opacity.setValue(round(preferences.opacity * 100))
