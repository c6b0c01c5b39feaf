"""For the tests of commands: a process of their own, and models with odd class names."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

from dotboost import Detector, _core


def renamed(detector, *class_names):
    record = detector._native.record() | {"class_names": list(class_names)}
    return Detector.from_core(_core.Detector(record))


@contextmanager
def started(arguments, **options):
    """It hears Ctrl-C even if the tests run in the background, and does not outlive the block."""
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [sys.executable, "-m", "dotboost", *arguments.split()]
    with subprocess.Popen(command, preexec_fn=listen, **options) as process:
        try:
            yield process
        finally:
            process.kill()
