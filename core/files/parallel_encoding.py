"""Encoders in worker threads, with progress and cancellation. Each encoder uses only one core."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

import torch

from ..base.progress import Progress

MAX_THREAD_COUNT = 4  # Each holds an image's samples and its encoded contents.


def get_encoder_count() -> int:
    return min(MAX_THREAD_COUNT, torch.get_num_threads())


def encode_in_parallel(
    encoders: Sequence[Callable[[Progress], bytes]], progress: Progress
) -> Iterator[bytes]:
    """Yield each encoder's result, in order. `progress` is called on the calling thread.

    If it raises, each encoder's callback raises CancelledError.
    """
    fractions, is_canceled = [0.0] * len(encoders), threading.Event()
    # The total after each report, or None when an encoder finishes.
    events: SimpleQueue[float | None] = SimpleQueue()

    def record_progress(index: int, fraction: float) -> None:
        if is_canceled.is_set():
            raise CancelledError
        fractions[index] = fraction
        events.put(sum(fractions) / len(fractions))

    progress(0)
    pool = ThreadPoolExecutor(get_encoder_count())
    try:
        futures = deque(
            pool.submit(encode, partial(record_progress, index))
            for index, encode in enumerate(encoders)
        )
        for future in futures:
            future.add_done_callback(lambda _: events.put(None))
        while futures:
            if futures[0].done() and events.empty():
                yield futures.popleft().result()
            elif (total := events.get()) is not None:
                progress(total)
        progress(1)
    finally:
        is_canceled.set()
        pool.shutdown(cancel_futures=True)
