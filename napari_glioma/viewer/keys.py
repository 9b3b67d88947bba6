"""The keys. They work anywhere in the window, ahead of napari's own, and never while the user is typing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import TYPE_CHECKING

from qtpy.QtCore import Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QAbstractSpinBox, QApplication, QLabel, QLineEdit, QPlainTextEdit, QShortcut, QTextEdit

from napari_glioma.viewer import widgets
from napari_glioma.viewer.panels.regions_panel import TOOLS

if TYPE_CHECKING:
    from napari_glioma.viewer.dock import GliomaDock


@dataclass(frozen=True)
class Keys:
    names: str
    purpose: str
    actions: dict[str, Callable[[], object]]
    """By key, as Qt spells it."""


def key_map(dock: "GliomaDock") -> dict[str, list[Keys]]:
    session, guide, questions = dock.workspace.session, dock.workspace.guide, dock.workspace.questions
    camera, regions, maps, editor = dock.canvas.camera, dock.canvas.regions, dock.maps, dock.regions.editor
    slider = maps.opacity

    def one(key: str, purpose: str, action: Callable[[], object], *also: str) -> Keys:
        return Keys(key, purpose, dict.fromkeys((key, *also), action))

    def pair(names: str, purpose: str, step: Callable[[int], object], back: list[str], on: list[str]) -> Keys:
        return Keys(names, purpose, dict.fromkeys(back, partial(step, -1)) | dict.fromkeys(on, partial(step, 1)))

    arrows = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
    return {
        "Slide": [
            one("Ctrl+Enter", "Analyse", dock.slide.analyse, "Ctrl+Return"),
            pair("Page Up and Down", "Previous or next slide", session.step, ["PgUp"], ["PgDown"]),
            one("F", "Fit the slide", camera.fit),
            pair("- and +", "Lower or higher power", camera.step, ["-"], ["+", "="]),
            Keys("Arrows", "Pan by half a screen", {key: partial(camera.pan, *way) for key, way in arrows.items()}),
        ],
        "Maps": [
            one("M", "Next map", maps.kinds.step),
            one("S", "Next scale", maps.scales.step),
            one("D", "Next head, or next class", maps.next_detail),
            one("G", "Every head at every scale", maps.contact_sheet.present),
            one("C", "Side by side with plain H&E", maps.toggle_side_by_side),
            one("H", "Hide every overlay", maps.toggle_hidden),
            pair(
                "[ and ]", "Fainter or stronger map", lambda by: slider.setValue(slider.value() + 10 * by), ["["], ["]"]
            ),
        ],
        "Review": [
            pair("N and B", "Next suggestion, or back", guide.step, ["B"], ["N"]),
            one("A", "Accept", guide.accept),
            one("X", "Reject", guide.reject),
            Keys("1 to 9", "Give a class", {str(i + 1): partial(editor.give_class, i) for i in range(9)}),
            one("T", "Type a note; Enter ends it", editor.note.setFocus),
            one("Shift+T", "Type the conclusion; Esc ends it", dock.export.conclusion.setFocus),
            one("Q", "Find similar tissue", questions.find_similar),
            one("Shift+Q", "Map your classes", questions.map_classes),
        ],
        "Drawing": [
            *(one(key, purpose, partial(regions.use, tool)) for tool, (key, _, purpose) in TOOLS.items()),
            one("Delete", "Delete the selected region", regions.delete, "Backspace"),
            one("Ctrl+Z", "Undo", regions.undo),
            one("Ctrl+Shift+Z", "Redo", regions.redo, "Ctrl+Y"),
        ],
        "Export": [
            one("Ctrl+E", "Save the regions for QuPath", dock.export.regions),
            one("Ctrl+P", "Save the report", dock.export.report),
            one("?", "List the keys", dock.show_keys),
        ],
    }


class KeysWindow(widgets.Window):
    """Binds the keys, and lists them."""

    def __init__(self, dock: "GliomaDock") -> None:
        super().__init__(dock, "Keys")
        self._canvas = dock.stage.canvas
        self.groups = key_map(dock)
        tables = []
        for title, group in self.groups.items():
            rows = (
                f"<tr><td><b>{escape(each.names)}</b>&nbsp;</td><td>{escape(each.purpose)}</td></tr>" for each in group
            )
            tables.append(f'<tr><td colspan="2"><h3>{title}</h3></td></tr>{"".join(rows)}')
            for key, action in (binding for each in group for binding in each.actions.items()):
                shortcut = QShortcut(QKeySequence(key), dock.stage.window)  # Not the dock, which may float.
                shortcut.activated.connect(partial(self._press, key, action))
                dock.stage.undo.callback(shortcut.deleteLater)
        halves = [QLabel(f"<table>{'<tr><td></td></tr>'.join(half)}</table>") for half in (tables[:3], tables[3:])]
        for half in halves:
            half.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.fill(widgets.row(*halves, spacing=24))

    def _press(self, key: str, action: Callable[[], object]) -> None:
        """A text box keeps its letters by itself, but would let through such keys as Page Down."""
        if not isinstance(QApplication.focusWidget(), QLineEdit | QPlainTextEdit | QTextEdit | QAbstractSpinBox):
            action()
        elif key == "Esc":
            self._canvas.setFocus()
