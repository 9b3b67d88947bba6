"""Slow work in threads, whose answers come back to the session's thread unless they have gone stale."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from psygnal import Signal

from napari_glioma.core.errors import Cancelled, GliomaError, explain

T = TypeVar("T")
Deliver = Callable[[Callable[[], object]], object]
"""Called from any thread, it has its argument called later in the session's thread."""

REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class Status:
    stage: str
    fraction: float | None = None
    seconds_left: float | None = None


class Request:
    """One piece of work's line to the session's thread."""

    def __init__(self, job: "Job", deliver: Deliver) -> None:
        self.stale = False
        """Whether nobody waits for the answer any more."""
        self._job, self._deliver = job, deliver
        self._stage, self._began, self._first, self._reported = "", 0.0, 0, 0.0

    def post(self, callback: Callable[..., object], *arguments: Any) -> None:
        self._deliver(lambda: self.stale or callback(*arguments))

    def quietly(self, *_: object) -> None:
        """As `progress`, for work that is to show no progress bar."""
        if self.stale:
            raise Cancelled

    def progress(self, stage: str, done: int, total: int) -> None:
        """A `core.progress.Progress`, which stops the work once it is stale."""
        self.quietly()
        now = time.monotonic()
        if stage != self._stage:
            self._stage, self._began, self._first = stage, now, done
        elif now - self._reported < REPORT_SECONDS:
            return
        self._reported = now
        steps, spent = done - self._first, now - self._began
        left = spent / steps * (total - done) if steps > 0 and spent > 1 else None
        self.post(self._job.report, Status(stage, done / total if total > 1 else None, left))


class Job:
    """One kind of work, such as opening a slide. Its requests run one after another, in a thread of its own."""

    changed = Signal()

    def __init__(self, deliver: Deliver, failed: Callable[[str], object]) -> None:
        self.status: Status | None = None
        """How far the work is, if it is worth a progress bar."""
        self._deliver, self._failed = deliver, failed
        self._requests: list[Request] = []
        self._closed = False
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="glioma")

    @property
    def busy(self) -> bool:
        return bool(self._requests)

    def start(self, work: Callable[[Request], T], done: Callable[[T], object], stage: str | None = None) -> None:
        """Run `work` in place of all earlier requests, and give its result to `done`. A `stage` shows progress."""
        self._drop_requests()
        self.enqueue(work, done, stage)

    def enqueue(self, work: Callable[[Request], T], done: Callable[[T], object], stage: str | None = None) -> None:
        """As `start`, but after the earlier requests."""
        if not self._closed:
            self._requests.append(request := Request(self, self._deliver))
            self._thread.submit(self._work, request, work, done)
            self.report(Status(stage) if stage else None)

    def cancel(self) -> None:
        if self.busy:
            self._drop_requests()
            self.report(None)

    def close(self, finish: bool = False) -> None:
        """Take no more requests. Those under way are dropped, unless they are to `finish`."""
        self._closed = True
        if not finish:
            self._drop_requests()
        self._thread.shutdown(wait=False)

    def join(self) -> None:
        """Wait until the work of a closed job has ended."""
        self._thread.shutdown()

    def report(self, status: Status | None) -> None:
        self.status = status
        self.changed.emit()

    def _drop_requests(self) -> None:
        while self._requests:
            self._requests.pop().stale = True

    def _work(self, request: Request, work: Callable[[Request], T], done: Callable[[T], object]) -> None:
        try:
            if not request.stale:
                request.post(self._finish, request, partial(done, work(request)))
        except Cancelled:
            request.post(self._finish, request, lambda: None)
        except GliomaError as error:
            request.post(self._finish, request, partial(self._failed, str(error)))
        except Exception as error:
            request.post(self._finish, request, partial(self._crash, error))

    def _finish(self, request: Request, then: Callable[[], object]) -> None:
        self._requests.remove(request)
        self.status = None
        try:
            then()
        finally:
            self.changed.emit()

    def _crash(self, error: Exception) -> None:
        self._failed(f"{explain(error)} Your regions are not affected.")
        raise error  # The window then offers the traceback.


class TaskRunner:
    """All the jobs of one session."""

    changed = Signal()

    def __init__(self, deliver: Deliver) -> None:
        self._deliver = deliver
        self._jobs: dict[Job, bool] = {}

    def job(self, failed: Callable[[str], object], must_finish: bool = False) -> Job:
        """A new job, whose failures go to `failed` as a sentence. One that `must_finish` outlasts `close`."""
        job = Job(self._deliver, failed)
        job.changed.connect(self.changed.emit)
        self._jobs[job] = must_finish
        return job

    @property
    def busy(self) -> bool:
        return any(job.busy for job in self._jobs)

    @property
    def reporting(self) -> Job | None:
        """The job whose progress is to be shown."""
        return next((job for job in self._jobs if job.status), None)

    def close(self) -> None:
        self.changed.disconnect()
        for job, must_finish in self._jobs.items():
            job.close(must_finish)
        self._jobs = {job: True for job, must_finish in self._jobs.items() if must_finish}

    def join(self) -> None:
        """After `close`, wait for the jobs that must finish."""
        for job in self._jobs:
            job.join()
