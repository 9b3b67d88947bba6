"""Failures that a user can act on."""


class GliomaError(Exception):
    """A failure whose message gives the cause and the remedy in a sentence, fit to show as it is."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that it reports on."""


def explain(error: BaseException) -> str:
    """Any failure in a sentence, for where a traceback would help nobody."""
    if isinstance(error, GliomaError):
        return str(error)
    if isinstance(error, MemoryError):
        return "This computer ran out of memory. Close other programs, or use a larger one."
    if isinstance(error, OSError):
        return f"{error}. Check that the files can be reached, that the folder is writable, and that it has free space."
    return f"Unexpected {type(error).__name__}: {error}. If it happens again, please report it."
