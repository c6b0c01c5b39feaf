"""The thread that keeps a loop's model up with its labels, and trains the final model."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from dotboost.errors import DotboostError
from dotboost.labelling.loop import Loop
from dotboost.progress import Progress

# The time that a new model gets to rank images before newer labels start another training.
_REVIEW_SECONDS = 2.0

Task = Literal["final", "learning", "checking"]


@dataclass(frozen=True)
class Activity:
    """What the trainer is doing."""

    task: Task | None = None
    # The task's step in hand, and the share of that step that is done.
    step: str = ""
    share: float = 0.0
    # True from the request for the final model until it is saved or has failed.
    final: bool = False
    # The store's version that the saved final model was trained on.
    saved_version: int | None = None
    error: str | None = None


class _Interrupted(Exception):
    """Ends a training from within its progress callback."""


class Trainer:
    """Runs from its creation until `close`. No method but that waits for it."""

    def __init__(self, loop: Loop, model_path: Path) -> None:
        self.model_path, self.activity = model_path, Activity()
        self._loop, self._lock = loop, threading.Lock()
        self._wake, self._closed = threading.Event(), False
        # The store's version at which training last failed. It would only fail again.
        self._failed_version: int | None = None
        self._thread = threading.Thread(target=self._run, name="dotboost-trainer", daemon=True)
        self._thread.start()

    def labels_changed(self) -> None:
        self._wake.set()

    def request_final(self) -> None:
        """Drop the training in hand, then train the final model and save it."""
        self._report(final=True, error=None)
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._thread.join()

    def _run(self) -> None:
        """Do the most urgent job, again and again."""
        loop, review = self._loop, iter(range(0))
        while not self._closed:
            self._wake.clear()
            may_succeed = self._failed_version != loop.store.version
            if self.activity.final:
                self._attempt("final", self._save_final)
                self._report(final=False)
            elif may_succeed and loop.needs_training():
                if self._attempt("learning", loop.retrain):
                    review = loop.review()
                    self._advance(review, _REVIEW_SECONDS)
            elif self._advance(review, _REVIEW_SECONDS / 10):
                continue
            elif may_succeed and loop.needs_cross_validation():
                self._attempt("checking", loop.cross_validate)
            else:
                self._wake.wait()

    def _advance(self, review: Iterator[int], seconds: float) -> bool:
        """Review images for this long. Returns whether any may be left."""
        end = time.monotonic() + seconds
        return any(time.monotonic() > end or self._closed for _ in review)

    def _attempt(self, task: Task, job: Callable[[Progress], None]) -> bool:
        """Whether the job ran to its end. If it failed, the activity says why."""
        version = self._loop.store.version

        def progress(step: str, share: float) -> None:
            if (
                self._closed
                or (task != "final" and self.activity.final)
                or (task == "checking" and self._loop.store.version != version)
            ):
                raise _Interrupted
            self._report(step=step, share=share)

        self._report(task=task, step="", share=0.0)
        try:
            job(progress)
            self._report(error=None)
            return True
        except _Interrupted:
            return False
        except Exception as error:
            # Labelling goes on whatever happens to training.
            if not isinstance(error, DotboostError):
                logging.getLogger(__name__).exception("training failed")
            self._failed_version = version
            self._report(error=str(error) or type(error).__name__)
            return False
        finally:
            self._report(task=None, step="", share=0.0)

    def _save_final(self, progress: Progress) -> None:
        version = self._loop.store.version
        self._loop.train_final(progress).save(self.model_path)
        self._report(saved_version=version)

    def _report(self, **changes: Any) -> None:
        with self._lock:
            self.activity = replace(self.activity, **changes)
