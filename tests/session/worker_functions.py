"""What the tests run in a real worker process."""

import os
import sys
import time

from napari_glioma.core.errors import GliomaError


def identify(channel):
    print("Libraries print.")
    return os.getpid(), "pytest" in sys.modules


def echo_hints(channel, last):
    while channel.hint != last:
        channel.preview(channel.hint)
        time.sleep(0.005)
    return last


def report_for_ever(channel):
    while True:
        channel.progress("Working", 1, 2)
        time.sleep(0.005)


def hang(channel):
    channel.progress("Hanging", 0, 0)
    time.sleep(600)


def fail(channel, how):
    if how == "crash":
        os._exit(1)
    raise {"memory": MemoryError, "clear": GliomaError("Choose another folder.")}[how]
