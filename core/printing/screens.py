"""Screen-printing output: an indexed image, a film positive for each ink, and a layered PSD."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from torch import Tensor

from ..base.errors import InputError
from ..base.progress import Progress, scale_progress
from ..base.settings import Setting, check_settings
from ..base.units import Resolution, convert_to_pixels, describe_size
from ..files.file_names import sanitize_name
from ..files.image_encoder import Encoding, encode_pillow_image
from ..image.repeat import LAYOUTS, get_repeat
from ..inks.codes import NO_INK, compute_squared_distances, convert_to_lab, unpack_bytes
from ..inks.palette import parse_palette
from ..inks.unique_colors import UniqueColors
from .marks import Margin
from .morphology import Extent, enforce_line_width, trap_ink
from .psd import LayeredDocument
from .separation import SEPARATION_HELP, Separation, look_up_labels, separate_inks

SCREEN_SETTINGS = {
    "trap_mm": Setting(
        0.0, 0.0, 3.0, "Spreads each ink this far under the inks that print after it. Try 0.2."
    ),
    "min_line_mm": Setting(
        0.0, 0.0, 3.0, "Widens thinner lines and gaps, which a screen cannot hold. Try 0.25."
    ),
}
SCREEN_HELP = SEPARATION_HELP | {
    "marks": "Add a margin with registration marks and each screen's label.",
    "repeat": "The tile's layout. The screens' traps and lines continue across its seams.",
}
MAX_KERNEL_PIXELS = 72  # 3 mm at 600 DPI. The time grows with its square.
MAX_NAME_BYTES = 80
# Indexed TIFF has no transparency, so unprinted pixels get the first color that resembles no ink.
UNPRINTED_COLORS = np.array([0xFFFFFF, 0xC0C0C0, 0x808080, 0xFF00FF, 0x00FFFF, 0x00FF00], np.int32)
MIN_DELTA_E = np.array([3, 15, 15, 15, 15, 15])  # Only a near-white ink rules out white.


@dataclass(frozen=True)
class ScreenOptions:
    inks: str = ""
    ground: str = ""
    print_order: str = ""
    trap_mm: float = 0.0
    min_line_mm: float = 0.0
    marks: bool = False
    repeat: str = "straight"

    def __post_init__(self) -> None:
        check_settings(SCREEN_SETTINGS, trap_mm=self.trap_mm, min_line_mm=self.min_line_mm)
        get_repeat(self.repeat, LAYOUTS)

    def convert_length(self, name: str, resolution: Resolution) -> Extent:
        """Return the setting `name` in pixels."""
        length = getattr(self, name)
        x_pixels, y_pixels = (convert_to_pixels(length, "mm", dpi) for dpi in resolution)
        if max(x_pixels, y_pixels) > MAX_KERNEL_PIXELS:
            raise InputError(
                f"{name} is {length}, or {max(x_pixels, y_pixels):.0f} px at this dpi; use at most "
                f"{MAX_KERNEL_PIXELS} px."
            )
        return x_pixels, y_pixels


class ScreenSet:
    """The screens of one [1,H,W,C] image."""

    def __init__(
        self, image: Tensor, options: ScreenOptions, resolution: Resolution, progress: Progress
    ) -> None:
        self._options, self._resolution = options, resolution
        self._repeat = get_repeat(options.repeat, LAYOUTS)
        self._trap = options.convert_length("trap_mm", resolution)
        self.notices: list[str] = []
        separation = self._separate_image(image, progress)
        self._labels, self._palette = separation.labels, separation.palette
        inks = self._palette.inks
        self._has_ground = separation.ground is not None
        ground = _choose_unprinted_color(inks) if separation.ground is None else separation.ground
        self._colors = np.append(inks, np.int32(ground))  # The last is the cloth's.
        self._titles = [
            f"{number}/{len(inks)} {ink}"
            for number, ink in enumerate(self._palette.format_inks(inks), 1)
        ]

    def encode_files(
        self, encoding: Encoding, extension: str, has_psd: bool, title: str, progress: Progress
    ) -> Iterator[tuple[str, bytes]]:
        """Yield the name suffix and contents of the indexed image, each film, and the PSD."""
        step_count = 2 * len(self._titles) + 1 + has_psd
        steps = (
            scale_progress(progress, index / step_count, (index + 1) / step_count)
            for index in range(step_count)
        )
        margin = self._create_margin(title) if self._options.marks else None
        ink_count = len(self._titles)
        indices = look_up_labels(np.arange(NO_INK + 1).clip(max=ink_count), self._labels)
        merged = margin.pad_tile(indices, ink_count) if margin else indices
        if document := LayeredDocument(*merged.shape) if has_psd else None:
            (cloth,) = self._palette.format_inks(self._colors[-1:])
            document.add_layer(f"Cloth, not printed: {cloth}", self._colors[-1])
        yield extension, encode_pillow_image(self._create_indexed(indices), encoding, next(steps))
        for index, ink in enumerate(self._palette.inks.tolist()):
            mask = trap_ink(self._labels, index, self._trap, self._repeat, next(steps))
            if margin:
                mask = margin.frame_screen(mask, index)
                np.copyto(merged, np.uint8(index), where=mask)
            if document:
                document.add_layer(self._titles[index], ink, mask)
            film = encode_pillow_image(Image.fromarray(~mask), encoding, next(steps))
            yield self._format_suffix(index, ink) + extension, film
        if document:
            next(steps)(0)
            yield ".psd", document.encode_file(merged, self._colors, self._resolution)

    def _separate_image(self, image: Tensor, progress: Progress) -> Separation:
        options = self._options
        line_width = options.convert_length("min_line_mm", self._resolution)
        inks = parse_palette("inks", options.inks)
        unique_colors = UniqueColors.from_image("images", image, scale_progress(progress, 0, 0.4))
        unique_colors.check_visible("images")
        separation = separate_inks(unique_colors, inks, options.ground, options.print_order)
        if not len(separation.palette.inks):
            raise InputError("images has no ink to print beside its ground. Leave ground empty.")
        if not separation.is_exact:
            self.notices.append("Colors that are not in inks were replaced by the nearest ink")
        if not options.min_line_mm:
            return separation
        colors = np.full(NO_INK + 1, 0xFFFFFF if separation.ground is None else separation.ground)
        colors[: len(separation.palette.inks)] = separation.palette.inks
        labels = enforce_line_width(
            separation.labels,
            convert_to_lab(colors)[:, 0],
            line_width,
            self._repeat,
            scale_progress(progress, 0.4, 1),
        )
        changed_fraction = np.count_nonzero(labels != separation.labels) / labels.size
        self.notices.append(f"min_line_mm changed {changed_fraction:.1%} of the area")
        return replace(separation, labels=labels)

    def _create_margin(self, title: str) -> Margin:
        options, (height, width) = self._options, self._labels.shape
        size = describe_size(height, width, self._resolution)
        caption = f"{title}\u200e | {options.repeat} | {size} | trap {options.trap_mm:g} mm"
        return Margin(
            self._labels.shape,
            self._resolution,
            self._repeat,
            [title.replace(": #", "\u200e #") for title in self._titles],
            caption,
            options.min_line_mm,
        )

    def _create_indexed(self, indices: np.ndarray) -> Image.Image:
        indexed, cloth_index = Image.fromarray(indices), len(self._titles)
        shows_cloth = indices.max() == cloth_index
        if shows_cloth and not self._has_ground:
            indexed.info["transparency"] = cloth_index
        indexed.putpalette(unpack_bytes(self._colors[: cloth_index + shows_cloth]).tobytes())
        return indexed

    def _format_suffix(self, index: int, ink: int) -> str:
        """Return `_B23A2E`, or `_02_Madder_B23A2E` if the user chose the inks or their order."""
        if not (self._options.inks or self._options.print_order):
            return f"_{ink:06X}"
        name = self._palette.names.get(ink, "").encode()[:MAX_NAME_BYTES].decode(errors="ignore")
        return sanitize_name("_".join(filter(None, [f"_{index + 1:02}", name, f"{ink:06X}"])))


def _choose_unprinted_color(inks: np.ndarray) -> np.int32:
    lab_colors = convert_to_lab(UNPRINTED_COLORS)
    distances = np.sqrt(compute_squared_distances(lab_colors, convert_to_lab(inks)).min(1))
    return UNPRINTED_COLORS[(distances / MIN_DELTA_E).clip(max=1).argmax()]
