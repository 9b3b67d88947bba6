"""Failures that a user can act on."""


class GliomaError(Exception):
    """A failure whose message gives the cause and the remedy in a sentence, fit to show as it is."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that it reports on."""
