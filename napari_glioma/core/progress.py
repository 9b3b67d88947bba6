"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage in plain words, the steps done and the steps in all. It may raise `Cancelled`."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""


Notify = Callable[[str], None]
"""Called with a sentence that the user should see, about something that does not stop the work."""


def unheard(message: str) -> None:
    """Tell nobody."""
