"""CTA Stylize: the public function for photo-realistic transfer, and its settings."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..base.progress import Progress, ignore_progress
from ..base.settings import Setting, check_settings
from ..cta.attention import DEFAULT_THRESHOLD
from ..cta.network import Cta
from ..cta.stylizer import PhotoStylizer
from ..cta_v1.network import Cta as CtaV1
from ..models.model import StyleModel, get_network
from ..video.temporal_blend import VIDEO_MODES
from .batch import Batch
from .pipeline import stylize_batch
from .regions import Region
from .settings import PIPELINE_HELP, STRENGTH, STYLE_BATCHES

PHOTO_SETTINGS = {
    "strength": STRENGTH,
    "keep_brightness": Setting(0.0, 0.0, 1.0, "1 transfers color only, and keeps the brightness."),
    "threshold": Setting(
        DEFAULT_THRESHOLD,
        0.0,
        1.0,
        "The similarity at which an object takes the color of an object in the style. "
        "Low values give the whole image the style's palette; high values, only its light.",
    ),
}
PHOTO_HELP = {
    "content": "The photograph to stylize.",
    "style": "The photograph or painting that supplies the lighting and color.",
    "auto_threshold": "Select a threshold for each image pair, and ignore the threshold value.",
} | PIPELINE_HELP


def stylize_photo(
    content: Tensor,
    style: Tensor,
    model: StyleModel,
    *,
    strength: float = PHOTO_SETTINGS["strength"].default,
    keep_brightness: float = PHOTO_SETTINGS["keep_brightness"].default,
    threshold: float = PHOTO_SETTINGS["threshold"].default,
    repeat: str = "none",
    invert_mask: bool = False,
    mask: Tensor | None = None,
    regions: Sequence[Region] | None = None,
    auto_threshold: bool = False,
    video: str = VIDEO_MODES[0],
    style_batch: str = STYLE_BATCHES[0],
    progress: Progress = ignore_progress,
    notify: Callable[[str], None] | None = None,
    output_device: torch.device | None = None,
) -> Tensor:
    """Transfer the lighting and color of `style` to [B,H,W,C] `content`.

    The result is float32, with the content's size and alpha, and by default on its device.
    Stylized pixels are in 0..1; `strength` 0 and `mask` 0 preserve values outside that range.
    """
    check_settings(
        PHOTO_SETTINGS, strength=strength, keep_brightness=keep_brightness, threshold=threshold
    )
    is_format_1 = isinstance(model, StyleModel) and isinstance(model.network, CtaV1)
    stylizer = PhotoStylizer[Any](
        network=get_network(model, CtaV1) if is_format_1 else get_network(model, Cta),
        device=model.device,
        strength=strength,
        keep_brightness=keep_brightness,
        threshold=None if auto_threshold else float(threshold),
    )
    batch = Batch(
        content,
        style,
        mask=mask,
        invert_mask=invert_mask,
        regions=regions,
        repeat=repeat,
        style_batch=style_batch,
        device=model.device,
    )
    return stylize_batch(
        batch,
        stylizer if strength else None,
        model.style_cache,
        video=video,
        progress=progress,
        notify=notify,
        output_device=output_device,
    )
