"""Work on all cores. Threads suffice, because the codecs, the hashes and NumPy release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

_PENDING_ITEMS_PER_THREAD = 4


def submit_in_order(
    function: Callable[[ItemT], ResultT], items: Iterable[ItemT]
) -> Iterator[tuple[ItemT, Future[ResultT]]]:
    """Yield each of `items` with the future of `function(item)`.

    Only a few items are submitted ahead of the consumer, which bounds memory and the delay of an interrupt.
    """
    thread_count = len(os.sched_getaffinity(0))
    pending: deque[tuple[ItemT, Future[ResultT]]] = deque()
    with ThreadPoolExecutor(thread_count) as executor:
        for item in items:
            pending.append((item, executor.submit(function, item)))
            if len(pending) >= thread_count * _PENDING_ITEMS_PER_THREAD:
                yield pending.popleft()
        yield from pending
