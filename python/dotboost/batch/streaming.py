"""A model run over any number of pictures, in order and in constant memory."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from dotboost.arrays import Bytes
from dotboost.batch.cluster import on_cluster
from dotboost.batch.job import Job, Model, Result, tasks
from dotboost.batch.sources import Source, expand
from dotboost.errors import DotboostError
from dotboost.model.detections import Detections
from dotboost.threads import parallel_map

__all__ = ["Result", "reuse_freed_memory", "run_job", "stream"]
# Just under the 32 MB to which glibc will raise its threshold for mapping memory afresh.
_LARGE_BLOCK_BYTES = 30 << 20


def stream(
    model: Model,
    sources: Source | Iterable[Source],
    scheduler: str | None = None,
    keep_images: bool = False,
    **options: Any,
) -> Iterator[Result]:
    """Decode and search pictures on every core, and yield each result in order.

    A file that cannot be read gives a result with an `error`, and the run goes on.

    Args:
        sources: Images, folders, glob patterns, videos, the addresses of RTSP or HTTP streams, and
            camera indices: one, or any iterable.
        scheduler: The address of a Dask scheduler, whose workers see the same files.
        keep_images: Put each frame's pixels in its result.
        options: Passed to the model's `detect`, `match` or `propose`.
    """
    if not isinstance(model, Model):
        raise DotboostError(f"stream needs a model, got {type(model).__name__}")
    job = Job(model, options, _unchanged if keep_images else None)
    job.check()
    return run_job(job, expand(sources), scheduler)


def run_job(job: Job, sources: Iterable[Source], scheduler: str | None = None) -> Iterator[Result]:
    """The results of a checked job on expanded sources, from threads or from a cluster."""
    if scheduler is not None:
        return on_cluster(job, enumerate(sources), scheduler)
    reuse_freed_memory()
    return parallel_map(job.run, tasks(enumerate(sources)))


def reuse_freed_memory() -> None:
    """Make glibc keep freed frames for reuse, as it does once it has freed a larger block.

    Otherwise it hands each back to the system, and taking it again costs as much as decoding.
    """
    np.empty(_LARGE_BLOCK_BYTES, np.uint8)


def _unchanged(pixels: Bytes, _found: Detections) -> Bytes:
    return pixels
