"""How many threads dotboost uses, and a map that runs on them."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from dotboost import _core
from dotboost.errors import check_integer

Item = TypeVar("Item")
Result = TypeVar("Result")
_worker = threading.local()


def set_num_threads(n: int | None) -> None:
    """Use `n` threads for training and detection, or one per core for None.

    Results do not depend on it.
    """
    _core.set_num_threads(0 if n is None else check_integer("the number of threads", n, 1, 1024))


def parallel_map(job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Only a few items are in hand at once, so memory stays flat."""
    count = _core.num_threads()
    if count == 1:
        yield from map(job, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    abandoned, items = threading.Event(), iter(items)
    firsts = deque(islice(items, count))
    crowded = len(firsts) == count

    def start() -> None:
        _worker.abandoned = abandoned
        # With an item for every thread, sharing one out would only add hand-overs.
        if crowded:
            _core.work_alone()

    with ThreadPoolExecutor(count, initializer=start) as pool:
        pending: deque[Future[Result]] = deque()
        try:
            while firsts:
                pending.append(pool.submit(job, firsts.popleft()))
            for item in items:
                pending.append(pool.submit(job, item))
                if len(pending) > 2 * count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """For a long job to call now and then. It raises once Ctrl-C or an error has ended its map."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise InterruptedError
