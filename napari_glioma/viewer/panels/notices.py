"""What the user has to know now: a failed save, a warning, and how far slow work has come."""

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QProgressBar, QWidget

from napari_glioma.viewer import widgets
from napari_glioma.viewer.state import words
from napari_glioma.viewer.state.session import Session

MOST_WARNINGS = 4
NEWS_SECONDS = 8


class Notices(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._warnings: list[str] = []
        self.unsaved, self.warning = widgets.label(role="error"), widgets.label(role="warning")
        self.news = widgets.label()
        self.retry = widgets.button("Try again", session.save)
        self.dismiss = widgets.button("OK", self._clear)
        self._fading = QTimer(self)
        self._fading.setSingleShot(True)
        self._fading.timeout.connect(lambda: widgets.say(self.news, ""))
        rows = widgets.row(self.unsaved, self.retry), widgets.row(self.warning, self.dismiss)
        for each in rows:
            each.setStretch(0, 1)
        self.setLayout(widgets.column(*rows, self.news))
        session.warned.connect(self._warn)
        session.informed.connect(self._inform)
        session.saved_changed.connect(self._show)
        session.paths_changed.connect(self._clear)
        self._clear()

    def _warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.append(message)
        self._show()

    def _inform(self, message: str) -> None:
        widgets.say(self.news, message)
        self._fading.start(NEWS_SECONDS * 1000)

    def _clear(self) -> None:
        self._warnings.clear()
        widgets.say(self.news, "")
        self._show()

    def _show(self) -> None:
        unsaved = self._session.unsaved.values()
        errors = {review.save_error or "" for review in unsaved}
        elsewhere = ["Another slide's review is waiting to be saved."] * any(
            review is not self._session.review for review in unsaved
        )
        widgets.say(self.unsaved, " ".join([*elsewhere, *sorted(errors)[:1]]))
        more = len(self._warnings) - MOST_WARNINGS
        widgets.say(self.warning, "\n".join([*self._warnings[:MOST_WARNINGS], *[f"And {more} more."] * (more > 0)]))
        self.warning.setToolTip(widgets.tip(" ".join(self._warnings)))
        self.retry.setVisible(bool(errors))
        self.dismiss.setVisible(bool(self._warnings))


class ProgressRow(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._work = session.work
        self.stage, self.bar = widgets.label(), QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setFixedHeight(6)
        self.cancel = widgets.button("Cancel", self._cancel)
        self.setLayout(widgets.row(widgets.column(self.stage, self.bar, spacing=1), self.cancel, spacing=6))
        self.hide()
        self._work.changed.connect(self._show)

    def _cancel(self) -> None:
        if lane := self._work.reporting:
            lane.cancel()

    def _show(self) -> None:
        status = lane.status if (lane := self._work.reporting) else None
        self.setVisible(status is not None)
        if status:
            left = "" if status.seconds_left is None else f", about {words.duration(status.seconds_left)} left"
            self.stage.setText(status.stage + (left or "…"))
            self.bar.setValue(round(100 * (status.fraction or 0)))
