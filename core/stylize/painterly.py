"""LiteStyleFusion Stylize: the public function for painterly transfer, and its settings."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..base.errors import InputError, check_choice
from ..base.progress import Progress, ignore_progress
from ..base.settings import Setting, check_settings
from ..lite.analysis import Controls
from ..lite.network import LiteStyleFusion
from ..lite.stylizer import PainterlyStylizer
from ..lite_v1.network import LiteStyleFusion as LiteV1
from ..lite_v1.stylizer import PainterlyStylizer as V1Stylizer
from ..models.model import StyleModel, get_network
from ..refinement.stylizer import RefiningStylizer
from ..video.temporal_blend import VIDEO_MODES
from .batch import Batch
from .pipeline import stylize_batch
from .preservation import PreservingStylizer
from .protocol import Stylizer
from .regions import Region
from .settings import PIPELINE_HELP, STRENGTH, STYLE_BATCHES

QUALITIES = ("draft", "standard", "fine")
DEFAULT_QUALITY = "standard"
STYLIZE_SETTINGS = {
    "strength": STRENGTH,
    "stroke_scale": Setting(
        1.0, 0.05, 4.0, "Stroke size, relative to the image's short side. Smaller is slower."
    ),
    "outline_strength": Setting(
        0.5, 0.0, 1.0, "How strongly the content's outlines are preserved."
    ),
    "keep_color": Setting(
        0.0, 0.0, 1.0, "1 transfers strokes only, and keeps the content's colors."
    ),
    "seed": Setting(0, 0, 2**64 - 1, "Selects the stroke placement, most visibly in flat areas."),
    "keep_brightness": Setting(0.0, 0.0, 1.0, "1 transfers color only, and keeps the brightness."),
}
STYLIZE_HELP = {
    "content": "The image to stylize.",
    "style": "The painting or pattern that supplies the colors and strokes.",
    "pattern_mask": "Outlines to preserve. By default they are detected in the content.",
    "quality": "draft is a fast preview. fine redraws the standard result, and is much slower.",
} | PIPELINE_HELP


def stylize(
    content: Tensor,
    style: Tensor,
    model: StyleModel,
    *,
    strength: float = STYLIZE_SETTINGS["strength"].default,
    stroke_scale: float = STYLIZE_SETTINGS["stroke_scale"].default,
    outline_strength: float = STYLIZE_SETTINGS["outline_strength"].default,
    keep_color: float = STYLIZE_SETTINGS["keep_color"].default,
    repeat: str = "none",
    seed: int = int(STYLIZE_SETTINGS["seed"].default),
    invert_mask: bool = False,
    pattern_mask: Tensor | None = None,
    mask: Tensor | None = None,
    regions: Sequence[Region] | None = None,
    video: str = VIDEO_MODES[0],
    keep_brightness: float = STYLIZE_SETTINGS["keep_brightness"].default,
    style_batch: str = STYLE_BATCHES[0],
    quality: str = DEFAULT_QUALITY,
    progress: Progress = ignore_progress,
    notify: Callable[[str], None] | None = None,
    output_device: torch.device | None = None,
) -> Tensor:
    """Transfer the colors and strokes of `style` to [B,H,W,C] `content`.

    The result is float32, with the content's size and alpha, and by default on its device.
    Stylized pixels are in 0..1; `strength` 0 and `mask` 0 preserve values outside that range.
    """
    check_settings(
        STYLIZE_SETTINGS,
        strength=strength,
        stroke_scale=stroke_scale,
        outline_strength=outline_strength,
        keep_color=keep_color,
        seed=seed,
        keep_brightness=keep_brightness,
    )
    check_choice("quality", quality, QUALITIES)
    controls = Controls(
        strength=strength,
        outline_strength=outline_strength,
        seed=int(seed),
        is_draft=quality == "draft",
    )
    stylizer = _create_network_stylizer(model, controls, stroke_scale)
    if quality == "fine":
        stylizer = _create_refining_stylizer(model, stylizer)
    if keep_color or keep_brightness:
        stylizer = PreservingStylizer(stylizer, keep_color, keep_brightness)
    batch = Batch(
        content,
        style,
        mask=mask,
        invert_mask=invert_mask,
        pattern_mask=pattern_mask,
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


def _create_network_stylizer(
    model: StyleModel, controls: Controls, stroke_scale: float
) -> Stylizer[Any, Any]:
    if isinstance(model, StyleModel) and isinstance(model.network, LiteV1):
        return V1Stylizer(
            network=model.network,
            device=model.device,
            controls=controls,
            stroke_scale=stroke_scale,
        )
    return PainterlyStylizer(
        network=get_network(model, LiteStyleFusion),
        device=model.device,
        controls=controls,
        stroke_scale=stroke_scale,
    )


def _create_refining_stylizer(model: StyleModel, stylizer: Stylizer[Any, Any]) -> RefiningStylizer:
    if not isinstance(stylizer, PainterlyStylizer):
        raise InputError(
            "quality is 'fine', and model holds weights from StyleLoom 0.1.0, which do not "
            "support it. Set quality to 'standard', or use the shipped weights."
        )
    return RefiningStylizer(stylizer, model.load_vgg().copy_for_autograd())
