"""Split a batch of frames into shots, within which stylized pixels are reused."""

from collections import deque
from functools import partial

from torch import Tensor

from ..base.errors import InputError, check_choice
from ..image.repeat import Repeat
from .continuity import GRADUAL_FRAME_COUNT
from .shot import BlendSource, Shot
from .temporal_blend import VIDEO_MODES

MAX_INTERRUPTION_FRAMES = 3


class Tracker:
    """Tracks shots in views: downsampled frames, with RGB channels followed by any masks."""

    def __init__(self, repeat: Repeat, follows_motion: bool) -> None:
        self._create_shot = partial(Shot, repeat, follows_motion)
        self._current: Shot | None = None
        self._interrupted: Shot | None = None  # Resumes after a flash or a dropped frame.
        self._views: deque[Tensor] = deque(maxlen=GRADUAL_FRAME_COUNT)

    def restart(self) -> None:
        self._current = self._interrupted = None

    def advance(self, index: int, view: Tensor) -> tuple[list[BlendSource], bool]:
        """Return the keyframes to blend into frame `index`, and whether it must be stylized."""
        self._views.append(view)
        views = tuple(self._views)
        if self._interrupted and index - self._interrupted.last_index > MAX_INTERRUPTION_FRAMES + 1:
            self._interrupted = None
        current, interrupted = self._current, self._interrupted
        if not (current and current.try_append_frame(views)):
            if interrupted and interrupted.try_append_frame(views):
                current, self._interrupted = interrupted, current
            else:
                if current and (
                    not interrupted or current.confirmed_count > interrupted.confirmed_count
                ):
                    self._interrupted = current
                current = self._create_shot(view)
        self._current = current
        return current.assign_keyframes(index, view)


def create_tracker(video: str, repeat: Repeat) -> Tracker | None:
    """Return None if the `video` mode treats frames independently."""
    check_choice("video", video, VIDEO_MODES)
    follows_motion = video == "follow-motion"
    if follows_motion and repeat.wraps:
        raise InputError("video is 'follow-motion', which would break a repeat. Choose steady.")
    return None if video == "off" else Tracker(repeat, follows_motion)
