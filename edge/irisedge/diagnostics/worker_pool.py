"""An ordered parallel map over forked processes."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from irisedge.errors import SourceError

TaskT = TypeVar("TaskT")
ResultT = TypeVar("ResultT")

_worker_function: Callable[[Any], Any]


def map_in_workers(
    function: Callable[[TaskT], ResultT], tasks: Iterable[TaskT], worker_count: int
) -> Iterator[ResultT]:
    """Yield `function(task)` for each of `tasks`, in order.

    The workers inherit `function` and its loaded models by forking, and exit with this process. At most two tasks a
    worker are pending, so memory does not grow with the number of tasks.

    Raises:
        SourceError: A worker was killed.
    """
    context = multiprocessing.get_context("fork")
    executor = ProcessPoolExecutor(worker_count, context, _initialize_worker, (function,))
    try:
        executor.submit(os.getpid)  # forks now, before iterating over `tasks` starts a video decoder's threads
        pending: deque[Future[ResultT]] = deque()
        for task in tasks:
            pending.append(executor.submit(_run_task, task))
            if len(pending) > 2 * worker_count:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
    except BrokenProcessPool:
        raise SourceError("a worker process was killed, probably for lack of memory") from None
    finally:
        executor.shutdown(cancel_futures=True)


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A parent that a signal terminates cannot shut its pool down."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run_task(task: Any) -> Any:
    return _worker_function(task)
