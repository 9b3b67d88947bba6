"""How a `TaskRunner` reaches the thread of the window."""

from collections.abc import Callable
from functools import cache

from qtpy.QtCore import QCoreApplication, QObject, Qt, Signal

from napari_glioma.session.tasks import TaskRunner


class _Receiver(QObject):
    """It outlives every window, so a late answer always has somewhere to go."""

    posted = Signal(object)

    def __init__(self) -> None:
        super().__init__(QCoreApplication.instance())
        self.posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def _call(self, call: Callable[[], object]) -> None:
        call()


_receiver = cache(_Receiver)


def qt_task_runner() -> TaskRunner:
    return TaskRunner(_receiver().posted.emit)
