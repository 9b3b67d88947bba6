"""Work off the GUI thread. Each request is numbered, and the answer to any but a lane's latest is dropped."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from psygnal import Signal
from qtpy import QtCore

from napari_glioma.core.errors import Cancelled, GliomaError, explain

T = TypeVar("T")

REPORT_SECONDS = 0.1


class _Courier(QtCore.QObject):
    """Carries calls to the GUI thread. It outlives every window, so a late answer always has somewhere to go."""

    posted = QtCore.Signal(object)

    def __init__(self) -> None:
        super().__init__(QtCore.QCoreApplication.instance())
        self.posted.connect(self._call, QtCore.Qt.ConnectionType.QueuedConnection)

    def _call(self, call: Callable[[], None]) -> None:
        call()


_courier = cache(_Courier)


@dataclass(frozen=True)
class Status:
    stage: str
    fraction: float | None = None
    seconds_left: float | None = None


class Request:
    """How running work speaks to the GUI thread."""

    def __init__(self, lane: "Lane") -> None:
        self._lane, self._number, self._courier = lane, lane.latest, _courier()
        self._stage, self._began, self._first, self._reported = "", 0.0, 0, 0.0

    @property
    def stale(self) -> bool:
        return self._number != self._lane.latest

    def post(self, callback: Callable[..., object], *arguments: Any) -> None:
        if not self.stale:
            self._courier.posted.emit(lambda: self.stale or callback(*arguments))

    def progress(self, stage: str, done: int, total: int) -> None:
        """A `core.progress.Progress`, which stops the work once nobody waits for it."""
        if self.stale:
            raise Cancelled
        now = time.monotonic()
        if stage != self._stage:
            self._stage, self._began, self._first = stage, now, done
        elif now - self._reported < REPORT_SECONDS:
            return
        self._reported = now
        steps, spent = done - self._first, now - self._began
        left = spent / steps * (total - done) if steps > 0 and spent > 1 else None
        self.post(self._lane.report, Status(stage, done / total if total > 1 else None, left))


class Lane:
    """One thread for one kind of work, in which a new request takes the place of the last."""

    changed = Signal()

    def __init__(self, failed: Callable[[str], object]) -> None:
        self.latest = 0
        self.busy = False
        self.status: Status | None = None
        """How far the work is, if it is worth a progress bar."""
        self.future: Future | None = None
        self._failed = failed
        self._closed = False
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="glioma")

    def run(self, work: Callable[[Request], T], done: Callable[[T], object], stage: str | None = None) -> None:
        if self._closed:
            return
        self.latest += 1
        self.busy = True
        self.future = self._thread.submit(self._work, Request(self), work, done)
        self.report(Status(stage) if stage else None)

    def cancel(self) -> None:
        self.latest += 1
        if self.busy:
            self._finish()

    def close(self) -> None:
        self._closed = True
        self.latest += 1
        self._thread.shutdown(wait=False)

    def report(self, status: Status | None) -> None:
        self.status = status
        self.changed.emit()

    def _work(self, request: Request, work: Callable[[Request], T], done: Callable[[T], object]) -> None:
        try:
            if not request.stale:
                request.post(self._finish, partial(done, work(request)))
        except Cancelled:
            pass
        except GliomaError as error:
            request.post(self._finish, partial(self._failed, str(error)))
        except Exception as error:
            request.post(self._finish, partial(self._crash, error))

    def _finish(self, then: Callable[[], object] = lambda: None) -> None:
        self.busy, self.status = False, None
        try:
            then()
        finally:
            self.changed.emit()

    def _crash(self, error: Exception) -> None:
        self._failed(f"{explain(error)} Your regions are not affected.")
        raise error  # napari then offers the traceback.


class Work:
    """All the lanes of one dock."""

    changed = Signal()

    def __init__(self) -> None:
        self._lanes: list[Lane] = []
        self._tidying = ThreadPoolExecutor(1, thread_name_prefix="glioma")

    def lane(self, failed: Callable[[str], object]) -> Lane:
        lane = Lane(failed)
        lane.changed.connect(self.changed.emit)
        self._lanes.append(lane)
        return lane

    @property
    def busy(self) -> bool:
        return any(lane.busy for lane in self._lanes)

    @property
    def reporting(self) -> Lane | None:
        """The lane whose progress is to be shown."""
        return next((lane for lane in self._lanes if lane.status), None)

    def afterwards(self, tidy: Callable[[], object]) -> None:
        """Call this, in a thread, once everything that has been started so far has ended."""
        self._tidying.submit(wait, [lane.future for lane in self._lanes if lane.future])
        self._tidying.submit(tidy)

    def close(self) -> None:
        for lane in self._lanes:
            lane.close()
        self._tidying.shutdown(wait=False)
