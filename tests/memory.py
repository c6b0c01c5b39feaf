"""A process's memory as Linux reports it. The benchmarks use this too."""

import re
from pathlib import Path

from dotboost import Dataset


def megabytes(field):
    """A field of /proc/self/status: VmSize (mapped), VmRSS (resident) or VmHWM (its peak).

    The peak that `getrusage` gives would not do: it starts from the parent's.
    """
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def reset_peak():
    Path("/proc/self/clear_refs").write_text("5")


def training_peak(kind, labels):
    """The most megabytes in use while a kind of model trains. Call it in a new process."""
    kind.train(Dataset.load(labels))
    return megabytes("VmHWM")
