"""Progress callbacks. Each receives the completed fraction, 0 to 1, and may raise to cancel."""

from collections.abc import Callable

type Progress = Callable[[float], None]
type InterruptCheck = Callable[[], None]  # Called during long steps, and may raise to cancel.


def ignore_progress(fraction: float) -> None:
    pass


def scale_progress(progress: Progress, start: float, stop: float) -> Progress:
    """Return a callback that maps the range 0..1 of one step to `start`..`stop` of `progress`."""
    return lambda fraction: progress((1 - fraction) * start + fraction * stop)


def create_interrupt_check(progress: Progress) -> tuple[Progress, InterruptCheck]:
    """Wrap `progress`, and return it with a check that repeats the last report and so can raise."""
    last_fraction = 0.0

    def report_progress(fraction: float) -> None:
        nonlocal last_fraction
        last_fraction = fraction
        progress(fraction)

    return report_progress, lambda: progress(last_fraction)
