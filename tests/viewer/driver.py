"""Drives a real window with real mouse and key events, and a model-free engine whose pace a test can set."""

import threading
import time
from dataclasses import replace

import numpy as np
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QKeySequence, QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QLabel

from napari_glioma.core.errors import GliomaError
from napari_glioma.result import ClassMap, TaskResult
from tests.analyses import TASKS, random_analysis

LEFT, NO_BUTTON, PLAIN = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier


def turn(seconds=0.0):
    """Run the event loop. Qt's own wait holds the GIL under PySide6, which would starve the lanes."""
    end = time.monotonic() + seconds
    while True:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if time.monotonic() >= end:
            return
        time.sleep(0.003)


def until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "waited in vain"
        turn(0.005)


class Examination:
    """The slide is GBM, any region alone is O, and the slide without any region is AA."""

    def __init__(self, analysis):
        self.analysis = analysis

    def region(self, geometry, excluded=None):
        return self._called([0.7, 0.1, 0.1, 0.05, 0.05], geometry.area / 1e6)

    def without(self, geometry):
        return self._called([0.1, 0.1, 0.1, 0.6, 0.1], self.analysis.prediction.tissue_mm2 - geometry.area / 1e6)

    def similarity(self, geometry):
        return self.analysis.maps.finest.within(geometry).astype(np.float32)

    def map_classes(self, examples):
        if len(examples) < 2:
            raise GliomaError("Mark regions of two classes.")
        fields = self.analysis.maps.finest
        return ClassMap(fields, tuple(examples), np.arange(len(fields)) % len(examples), dict.fromkeys(examples, 1.5))

    def _called(self, subtype, tissue_mm2):
        prediction = self.analysis.prediction
        tasks = prediction.tasks | {"subtype": TaskResult.called(TASKS[0], subtype, {})}
        return prediction.model_copy(update={"status": "called", "tasks": tasks, "tissue_mm2": tissue_mm2})


class Engine:
    """Previews its maps, and then reports progress for as long as `may_finish` is clear."""

    folder, device = None, "auto"

    def __init__(self, model="0" * 32, withheld=False):
        self.model, self.withheld = model, withheld
        self.may_finish, self.stopped = threading.Event(), threading.Event()
        self.may_finish.set()

    def examine(self, slide, progress, like=None, preview=None, focus=None):
        analysis = like or analysis_of(slide, self.model, self.withheld)
        if like and like.provenance.model_fingerprint != self.model:
            raise GliomaError("This result is from another model.")
        if preview:
            preview(analysis.maps)
        try:
            done = 0
            while not self.may_finish.wait(0.01):
                progress("Reading the tissue", done := done + 1, 100_000)
        finally:
            self.stopped.set()
        return Examination(analysis)


def analysis_of(slide, model="0" * 32, withheld=False, **options):
    size = (slide.width, slide.height)
    analysis = random_analysis(size, slide.require_spacing(), slide.fingerprint, withheld=withheld, **options)
    return replace(analysis, provenance=analysis.provenance.model_copy(update={"model_fingerprint": model}))


class Driver:
    def __init__(self, dock):
        self.dock, self.viewer, self.canvas, self.camera = dock, dock.stage.viewer, dock.canvas, dock.canvas.camera
        self.workspace = workspace = dock.workspace
        self.session, self.analyser, self.display = workspace.session, workspace.analyser, workspace.display

    @property
    def review(self):
        return self.session.review

    @property
    def confirmed(self):
        return [roi for roi in self.review.rois if roi.status == "confirmed"]

    def focus(self):
        self.dock.stage.window.activateWindow()
        until(self.dock.stage.window.isActiveWindow)
        self.dock.stage.canvas.setFocus()

    def settle(self, seconds=0.0):
        turn(seconds)
        until(lambda: not self.session.work.busy)
        turn()

    def open(self, *paths):
        self.session.add(paths)
        self.settle()

    def analyse(self):
        self.click(self.dock.slide.analyse_button)

    def click(self, widget, at=None):
        assert widget.isVisible() and widget.isEnabled()
        QTest.mouseClick(widget, LEFT, PLAIN, at or widget.rect().center())
        self.settle()

    def press(self, *keys):
        for key in keys:
            QTest.keySequence(QApplication.focusWidget(), QKeySequence(key))
            self.settle()

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)

    def on_screen(self, x, y):
        """A place on the slide, in the canvas's pixels."""
        return (np.array((x, y)) - self.camera.viewport[:2]) / self.camera.pixel

    def mouse(self, kind, place, button, buttons):
        canvas, at = self.dock.stage.canvas, QPoint(*np.rint(self.on_screen(*place)).astype(int).tolist())
        QApplication.sendEvent(
            canvas, QMouseEvent(kind, QPointF(at), QPointF(canvas.mapToGlobal(at)), button, buttons, PLAIN)
        )
        # napari throttles moves, and would merge two of them on a busy machine.
        until(
            lambda: (
                np.abs(self.on_screen(*self.camera.on_slide(self.viewer.cursor.position)) - (at.x(), at.y())).max() < 1
            )
        )
        turn(0.01)

    def hover(self, *places):
        for place in places:
            self.mouse(QEvent.Type.MouseMove, place, NO_BUTTON, NO_BUTTON)

    def drag(self, start, *places, release=True):
        """Between places on the slide. With only one, it is a click."""
        self.hover(start)
        self.mouse(QEvent.Type.MouseButtonPress, start, LEFT, LEFT)
        for place in places:
            self.mouse(QEvent.Type.MouseMove, place, NO_BUTTON, LEFT)
        if release:
            self.release((start, *places)[-1])

    def release(self, place):
        self.mouse(QEvent.Type.MouseButtonRelease, place, LEFT, NO_BUTTON)
        self.settle()

    def screenshot(self):
        self.viewer.screenshot(flash=False)  # napari chooses what to read only after it has drawn a frame.
        return self.viewer.screenshot(flash=False)[..., :3]

    def text(self, widget=None):
        """All that can be read in the dock, or in a part of it."""
        widget = widget or self.dock
        return "\n".join(each.text() for each in widget.findChildren(QLabel) if each.isVisibleTo(widget))

    @property
    def maps(self):
        return [picture.title for picture in self.canvas.maps.pictures]
