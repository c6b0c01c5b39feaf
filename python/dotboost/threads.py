"""How many threads dotboost uses, and a map that runs on them."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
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

    abandoned, pending = threading.Event(), deque[Future[Result]]()

    def work(item: Item) -> Result:
        _worker.abandoned = abandoned
        # With an item for every thread, sharing one out would only add hand-overs.
        _core.work_alone(len(pending) >= count)
        return job(item)

    def submitted() -> Iterator[Future[Result]]:
        try:
            yield from (pool.submit(work, item) for item in items)
        except Exception as error:
            # It takes its turn, after the results of the items before it.
            (failure := Future[Result]()).set_exception(error)
            yield failure

    with ThreadPoolExecutor(count) as pool:
        try:
            for future in submitted():
                pending.append(future)
                while len(pending) > 2 * count or (pending and pending[0].done()):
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
