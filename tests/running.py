"""The command in a process of its own."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial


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
