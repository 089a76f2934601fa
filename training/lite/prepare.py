"""The decoder's inputs for one window of each pair, from the inference functions."""

import random

import torch
from torch import Tensor

from ...core.base.progress import ignore_progress
from ...core.image.lazy_image import LazyImage
from ...core.image.stylizer_input import StylizerInput
from ...core.image.windows import Window, crop_window
from ...core.lite.analysis import Controls, analyze_image
from ...core.lite.cells import scale_window
from ...core.lite.conditions import Conditions, enforce_outlines
from ...core.lite.geometry import CELL_SIDE, compute_style_scale
from ...core.lite.network import LiteStyleFusion
from ...core.lite.render import build_decoder_inputs, get_decoder_scalars
from ...core.lite.style import Style, encode_references
from ..dataset import PREVIEW_BATCH_INDEX, Batch, PreparedInputs
from ..recipe import WINDOW_MARGIN
from .style_targets import compute_sample_weights

PAIRS_PER_IDENTITY = 4


@torch.no_grad()
def prepare_windows(network: LiteStyleFusion, window_side: int, batch: Batch) -> PreparedInputs:
    """Prepare a random window of each pair in `batch`, and then of each identity pair.

    `network` is on the CPU. Its decoder is not used.
    """
    rng = random.Random(batch.seed)
    pair_count, side = len(batch.styles), batch.contents.shape[2]
    window_side = side if batch.seed == PREVIEW_BATCH_INDEX else window_side
    identity_count = -(-pair_count // PAIRS_PER_IDENTITY)
    windows = [_sample_cells(side, window_side, rng) for _ in batch.contents] * 2
    windows += [_sample_cells(side, window_side, rng) for _ in range(identity_count)]
    contents = torch.cat([batch.contents, batch.contents, batch.styles[:identity_count]]).split(1)
    styles = [encode_training_style(style) for style in batch.styles.split(1)]
    samples = [
        prepare_pair(network, content, styles[index % pair_count], cells, sample_controls(rng))
        for index, (content, cells) in enumerate(zip(contents, windows, strict=True))
    ]
    return {name: torch.cat([sample[name] for sample in samples]) for name in samples[0]}


def decode_windows(network: LiteStyleFusion, inputs: PreparedInputs) -> Tensor:
    """Return the unclamped output crop of each prepared window."""
    conditions = Conditions.from_channels(inputs["conditions"])
    image = network.decoder(inputs["image"], conditions, inputs["covariance"], inputs["scalars"])
    return crop_margin(enforce_outlines(image, conditions, inputs["edge_gain"]))


def crop_margin(images: Tensor) -> Tensor:
    return images[..., WINDOW_MARGIN:-WINDOW_MARGIN, WINDOW_MARGIN:-WINDOW_MARGIN]


def encode_training_style(style: Tensor) -> Style:
    """Encode the [1,3,H,W] `style` at its own size."""
    scale = 1 / compute_style_scale((style.shape[2], style.shape[3]))
    return encode_references(style.permute(0, 2, 3, 1), scale, 1, style.device, lambda: None)


def sample_controls(rng: random.Random) -> Controls:
    # Clamping a wider range makes its ends frequent.
    return Controls(
        strength=max(1.0, rng.uniform(-1, 2)),
        outline_strength=min(1.0, max(0.0, rng.triangular(-0.2, 1.2))),
        seed=rng.getrandbits(32),
    )


def prepare_pair(
    network: LiteStyleFusion, content: Tensor, style: Style, cells: Window, controls: Controls
) -> PreparedInputs:
    color = LazyImage.from_tensor(content)
    stylizer_input = StylizerInput(
        color=color, weight=None, is_masked=False, pattern_mask=None, frame_size=color.size
    )
    analysis = analyze_image(network, stylizer_input, style, color.size, controls, ignore_progress)
    image, positions, conditions = build_decoder_inputs(analysis, cells)
    return {
        "image": image,
        "conditions": conditions,
        "covariance": style.color_covariance[None],
        "scalars": get_decoder_scalars(analysis),
        "edge_gain": analysis.statistics.edge_gain,
        "structure": torch.tensor([controls.structure]),
        "content": crop_margin(crop_window(content, *scale_window(cells, CELL_SIDE))),
        "sample_weights": compute_sample_weights(positions, style.atlas[0].width),
    }


def _sample_cells(image_side: int, window_side: int, rng: random.Random) -> Window:
    count = window_side // CELL_SIDE
    top, left = (rng.randint(0, image_side // CELL_SIDE - count) for _ in range(2))
    return range(top, top + count), range(left, left + count)
