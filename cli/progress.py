"""A progress bar, shown only in a terminal."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ..core.base.progress import Progress

BAR_FORMAT = "{percentage:3.0f}% of {desc} |{bar}| {elapsed}<{remaining}"


# The default lock is for several processes, and starts one more to track its semaphore.
tqdm.set_lock(threading.RLock())


@contextmanager
def open_progress_bar(image_count: int) -> Iterator[Progress]:
    label = f"{image_count} image{'s' * (image_count > 1)}"
    with tqdm(
        total=1, desc=label, bar_format=BAR_FORMAT, disable=None, leave=False, miniters=0
    ) as bar:

        def report_progress(fraction: float) -> None:
            bar.update(min(1, fraction) - bar.n)

        yield report_progress
