"""The same stream, worked through by a Dask cluster."""

import pickle
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import cv2

from dotboost.batch.sources import Source, is_moving
from dotboost.batch.streaming import Job, Result, tasks
from dotboost.errors import DotboostError
from dotboost.threads import set_num_threads

_SOURCES_PER_TASK = 32
_TASKS_PER_THREAD = 3
_CONNECT_SECONDS = 10


def on_cluster(job: Job, numbered: Iterator[tuple[int, Source]], address: str) -> Iterator[Result]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise DotboostError("a scheduler needs Dask: install dotboost[dask]") from error
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DotboostError(f"cannot reach the scheduler at {address}: {error}") from error
    with client:
        # A task, not scattered data, so that Dask can make it again when a worker dies.
        shared = client.submit(_unpack, pickle.dumps(job))
        ahead = _TASKS_PER_THREAD * max(2, sum(client.nthreads().values()))
        pending: deque[tuple[list[tuple[int, Source]], Any]] = deque()
        while True:
            while len(pending) < ahead and (chunk := list(islice(numbered, _SOURCES_PER_TASK))):
                if any(isinstance(source, int) for _, source in chunk):
                    raise DotboostError("a camera cannot be read on a cluster")
                if job.keep_images and any(is_moving(source) for _, source in chunk):
                    raise DotboostError(
                        "a cluster cannot send back a video's frames to keep or draw"
                    )
                absolute = [(at, s.absolute() if isinstance(s, Path) else s) for at, s in chunk]
                pending.append(
                    (chunk, client.submit(_work, shared, pickle.dumps(absolute), pure=False))
                )
            if not pending:
                return
            chunk, future = pending.popleft()
            given = {s.absolute(): s for _, s in chunk if isinstance(s, Path)}
            try:
                results = future.result()
            except KilledWorker as error:
                raise DotboostError(
                    f"workers keep dying on the files from {chunk[0][1]} on"
                ) from error
            yield from (
                replace(result, source=given.get(result.source, result.source))
                for result in results
            )


def _unpack(packed: bytes) -> Job:
    return pickle.loads(packed)


def _work(job: Job, packed: bytes) -> list[Result]:
    # Dask already runs a task on each core.
    set_num_threads(1)
    cv2.setNumThreads(1)
    return list(map(job.run, tasks(pickle.loads(packed))))
