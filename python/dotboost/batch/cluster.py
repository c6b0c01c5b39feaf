"""Running a job on a Dask cluster."""

import logging
import pickle
import time
import warnings
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import cv2

from dotboost.batch.job import Job, Result, tasks
from dotboost.batch.sources import Source, is_video
from dotboost.errors import DotboostError, DotboostWarning
from dotboost.io.urls import Url
from dotboost.threads import set_num_threads

_Chunk: TypeAlias = list[tuple[int, Source]]
# Enough work to hide the millisecond that Dask spends on each task.
_SOURCES_PER_TASK = 32
_TASKS_PER_THREAD = 3
_CONNECT_SECONDS = 10
_POLL_SECONDS = 1.0
# How long a cluster may be without workers before a warning, and before an error. A worker that
# died is back within the first; a cluster that starts workers on demand needs the second.
_WARN_SECONDS, _GIVE_UP_SECONDS = 5.0, 30.0


def on_cluster(job: Job, numbered: Iterator[tuple[int, Source]], address: str) -> Iterator[Result]:
    """The job's results in order, as the cluster's workers find them."""
    with _connect(address) as client:
        try:
            yield from _results(client, job, numbered)
        except (CancelledError, OSError) as error:
            raise DotboostError(f"lost the scheduler at {address}") from error


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise DotboostError("a scheduler needs Dask: install dotboost[dask]") from error
    # Dask logs a traceback for each failure that is reported here in one line.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        # On a thread, since the caller's may be running an event loop already, as a notebook's is.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(_ping, address).result()
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        cause = str(error) or f"no scheduler answered in {_CONNECT_SECONDS} s"
        raise DotboostError(f"cannot reach the scheduler at {address}: {cause}") from error


def _ping(address: str) -> None:
    """Make sure that a scheduler answers, before there is a client.

    A client waits for ever on any other server, and one that has failed hangs Python's exit.
    """
    import asyncio

    from distributed import Security, rpc

    async def ask() -> None:
        arguments = Security().get_connection_args("client")
        async with rpc(address, timeout=2 * _CONNECT_SECONDS, connection_args=arguments) as server:
            await server.identity()

    asyncio.run(asyncio.wait_for(ask(), _CONNECT_SECONDS))


def _results(client: Any, job: Job, numbered: Iterator[tuple[int, Source]]) -> Iterator[Result]:
    # A task, not scattered data, so that Dask can make it again when a worker dies.
    shared = client.submit(pickle.loads, pickle.dumps(job))
    ahead = _TASKS_PER_THREAD * max(2, sum(client.nthreads().values()))
    pending: deque[tuple[_Chunk, Any]] = deque()
    while True:
        while len(pending) < ahead and (chunk := list(islice(numbered, _SOURCES_PER_TASK))):
            pending.append((chunk, client.submit(_work, shared, _pack(job, chunk), pure=False)))
        if not pending:
            return
        chunk, future = pending.popleft()
        given = {s.absolute(): s for _, s in chunk if isinstance(s, Path)}
        for result in _wait(client, future, chunk):
            yield replace(result, source=given.get(result.source, result.source))


def _pack(job: Job, chunk: _Chunk) -> bytes:
    """A task's sources, with paths that hold in any working directory."""
    if any(isinstance(source, int | Url) for _, source in chunk):
        raise DotboostError("a camera or a stream cannot be read on a cluster")
    if job.picture and any(is_video(source) for _, source in chunk):
        raise DotboostError("a cluster cannot send back a video's frames to keep or draw")
    return pickle.dumps([(at, s.absolute() if isinstance(s, Path) else s) for at, s in chunk])


def _wait(client: Any, future: Any, chunk: _Chunk) -> list[Any]:
    """A task's results. Dask alone would wait for ever on a cluster without workers."""
    from distributed import KilledWorker

    address = client.scheduler.address
    last_seen, warned = time.monotonic(), False
    while True:
        try:
            return future.result(timeout=_POLL_SECONDS)
        except TimeoutError:
            if client.nthreads():
                last_seen, warned = time.monotonic(), False
        except KilledWorker as error:
            raise DotboostError(f"workers keep dying on the files from {chunk[0][1]} on") from error
        except ImportError as error:
            raise DotboostError(f"a worker lacks this version of dotboost: {error}") from error
        waited = time.monotonic() - last_seen
        if waited > _GIVE_UP_SECONDS:
            raise DotboostError(f"the cluster at {address} has no workers")
        if waited > _WARN_SECONDS and not warned:
            message = f"the cluster at {address} has no workers: waiting {_GIVE_UP_SECONDS:g} s"
            warnings.warn(message, DotboostWarning, stacklevel=2)
            warned = True


def _work(job: Job, packed: bytes) -> list[Result]:
    # Dask already runs a task on each core.
    set_num_threads(1)
    cv2.setNumThreads(1)
    return list(map(job.run, tasks(pickle.loads(packed))))
