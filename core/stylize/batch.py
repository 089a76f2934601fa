"""Validate a call's images and masks, and read them a few frames at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..base.errors import check_choice
from ..base.progress import InterruptCheck
from ..base.tensor_cache import get_identity
from ..image.inputs import check_images, get_batch_size, get_frame, get_frames, validate_masks
from ..image.lazy_image import LazyImage
from ..image.readers import read_color_and_alpha, read_lazily, resize_mask
from ..image.repeat import get_repeat
from ..models.fingerprint import StyleImage
from .regions import Region, validate_regions
from .settings import STYLE_BATCHES


@dataclass(frozen=True, kw_only=True)
class Frames:
    """One or more consecutive frames that share their styles."""

    color: LazyImage
    alpha: LazyImage | None
    mask: LazyImage | None  # At the content's size, with `invert_mask` applied.
    pattern_mask: LazyImage | None
    styles: list[StyleImage]  # The main style, then each region's.
    regions: Sequence[Region]
    region_masks: list[LazyImage]


class Batch:
    """The tensors of one call. Equal batches pair up, and a batch of one is broadcast.

    If `style_batch` is "pooled", each style batch, a region's too, is one style for all frames.
    """

    def __init__(
        self,
        content: Tensor,
        style: Tensor,
        *,
        mask: Tensor | None,
        invert_mask: bool,
        regions: Sequence[Region] | None,
        repeat: str,
        device: torch.device,
        pattern_mask: Tensor | None = None,
        style_batch: str = STYLE_BATCHES[0],
    ) -> None:
        check_images("content", content)
        check_images("style", style)
        check_choice("style_batch", style_batch, STYLE_BATCHES)
        is_pooled = style_batch == "pooled"
        self.content, self.invert_mask, self.device = content, invert_mask, device
        self.repeat = get_repeat(repeat)
        self.mask = validate_masks("mask", mask)
        self.pattern_mask = validate_masks("pattern_mask", pattern_mask)
        self.regions = validate_regions(regions)
        batches = {
            "style": None if is_pooled else style,
            "mask": self.mask,
            "pattern_mask": self.pattern_mask,
        }
        for number, region in enumerate(self.regions, 1):
            batches[f"region {number}'s style"] = None if is_pooled else region.style
            batches[f"region {number}'s mask"] = region.mask
        self.paired_inputs = list(batches.values())
        self.frame_count = get_batch_size(content=content, **batches)
        # A broadcast style is one object for all frames, so it is fingerprinted once.
        self._styles = [style, *(region.style for region in self.regions)]
        self._broadcast_styles = [
            StyleImage(x) if is_pooled or len(x) == 1 else None for x in self._styles
        ]

    @property
    def has_shared_styles(self) -> bool:
        """Whether all frames have the same single layer, so that several can run at once."""
        return not self.regions and all(self._broadcast_styles)

    def read_frames(self, indices: range, check_interrupt: InterruptCheck) -> Frames:
        """`indices` has one frame, unless `has_shared_styles`."""

        def read_mask(name: str, masks: Tensor | None) -> LazyImage | None:
            if masks is None:
                return None
            pixels = get_frames(masks, indices)[..., None]
            return read_lazily(name, pixels, self.device, self.repeat, check_interrupt)

        color, alpha = self.read_content(indices, check_interrupt)
        if mask := read_mask("mask", self.mask):
            mask = resize_mask(mask, color.size)
            if self.invert_mask:
                mask = mask.map_pixels(lambda x: 1 - x).cache_if_small()
        full_mask = LazyImage.from_tensor(get_identity(1, self.device)[None, None], self.repeat)
        return Frames(
            color=color,
            alpha=alpha,
            mask=mask,
            pattern_mask=read_mask("pattern_mask", self.pattern_mask),
            styles=[
                broadcast_style or StyleImage(get_frame(styles, indices.start))
                for broadcast_style, styles in zip(
                    self._broadcast_styles, self._styles, strict=True
                )
            ],
            regions=self.regions,
            region_masks=[
                read_mask(f"region {number}'s mask", region.mask) or full_mask
                for number, region in enumerate(self.regions, 1)
            ],
        )

    def read_content(
        self, indices: range, check_interrupt: InterruptCheck
    ) -> tuple[LazyImage, LazyImage | None]:
        """Return the color and alpha of the frames `indices`."""
        pixels = get_frames(self.content, indices)
        return read_color_and_alpha("content", pixels, self.device, self.repeat, check_interrupt)

    def has_style_change(self, index: int) -> bool:
        """Return whether any style of frame `index` differs from the previous frame's."""
        return any(
            broadcast_style is None and not torch.equal(styles[index - 1], styles[index])
            for broadcast_style, styles in zip(self._broadcast_styles, self._styles, strict=True)
        )
