"""Canny Pattern Mask: the public function for outline detection, and its settings."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from ..base.errors import InputError, check_choice
from ..base.memory import check_pixel_count
from ..base.progress import Progress, ignore_progress
from ..base.settings import Setting, check_settings
from ..image.alpha import composite_on_white
from ..image.inputs import check_images, convert_to_bchw
from ..image.repeat import Repeat, get_repeat
from ..lite.learned_outlines import predict_contours
from ..lite.network import LiteStyleFusion
from ..lite_v1.network import LiteStyleFusion as LiteV1
from ..masks.outlines import DEFAULT_COVERAGE, DEFAULT_WIDTH, detect_outlines
from ..models.model import StyleModel, get_network, load_model

METHODS = ("auto", "manual", "learned")
METHOD_HELP = (
    "auto selects thresholds that give the coverage; manual uses low and high; learned detects "
    "object contours, and ignores texture such as grass and fur."
)
MODEL_HELP = "learned: custom LiteStyleFusion weights. The default is the shipped weights."
MASK_SETTINGS = {
    "coverage": Setting(
        DEFAULT_COVERAGE,
        0.01,
        0.5,
        "auto, learned: the fraction of the image to mark. Flat areas are not marked.",
    ),
    "low": Setting(0.08, 0.0, 1.0, "manual: a line continues while its contrast is above this."),
    "high": Setting(0.16, 0.0, 1.0, "manual: a line starts where its contrast is above this."),
    "width": Setting(DEFAULT_WIDTH, 1, 64, "Line width in pixels."),
    "feather": Setting(0.0, 0.0, 32.0, "Blur radius of the lines, in pixels."),
}


def pattern_mask(
    image: Tensor,
    *,
    method: str = METHODS[0],
    coverage: float = MASK_SETTINGS["coverage"].default,
    low: float = MASK_SETTINGS["low"].default,
    high: float = MASK_SETTINGS["high"].default,
    width: int = DEFAULT_WIDTH,
    feather: float = MASK_SETTINGS["feather"].default,
    repeat: str = "none",
    model: StyleModel | None = None,
    progress: Progress = ignore_progress,
) -> Tensor:
    """Return the outlines of [B,H,W,C] `image` as a [B,H,W] mask.

    Without a `model`, the "learned" method loads the shipped weights on every call.
    """
    check_images("image", image)
    check_settings(
        MASK_SETTINGS, coverage=coverage, low=low, high=high, width=width, feather=feather
    )
    layout = get_repeat(repeat)
    check_choice("method", method, METHODS)
    if method == "manual" and low > high:
        raise InputError(f"low ({low}) is greater than high ({high}). Decrease low, or swap them.")
    check_pixel_count("image", *image.shape[:3])
    predict = _create_contour_predictor(model or load_model()) if method == "learned" else None
    masks = torch.empty(image.shape[:3], dtype=torch.float32, device=image.device)
    for index, frame in enumerate(image.split(1)):
        pixels = convert_to_bchw("image", frame, image.device)
        color = composite_on_white(pixels).expand(-1, 3, -1, -1)
        masks[index] = detect_outlines(
            color,
            thresholds=(low, high) if method == "manual" else None,
            coverage=coverage,
            width=width,
            feather=feather,
            repeat=layout,
            contours=predict(color, layout) if predict else None,
        )[0, 0]
        progress((index + 1) / len(image))
    return masks


def _create_contour_predictor(model: StyleModel) -> Callable[[Tensor, Repeat], Tensor]:
    network = getattr(model, "network", None)
    if not isinstance(network, LiteV1):
        network = get_network(model, LiteStyleFusion)
    if network.contour_head is None:
        raise InputError(
            "model has no head for learned outlines. Leave model out, to use the shipped head."
        )
    return partial(predict_contours, network.contour_head, network.encoder.backbone)
