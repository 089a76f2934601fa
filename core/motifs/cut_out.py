"""Cut Out: lift each motif from a sheet."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ..base.errors import InputError
from ..base.memory import check_pixel_count
from ..base.progress import Progress, ignore_progress, scale_progress
from ..base.settings import Setting, check_settings
from ..image.arrays import convert_to_array, run_in_bands
from ..image.inputs import (
    check_images,
    convert_to_channels_last,
    get_batch_size,
    get_frame,
    validate_masks,
)
from .ground import GRAIN_PEAK_FACTOR, NO_GROUND_MESSAGE, Ground, estimate_ground
from .matte import MatteOptions, extract_from_ground, extract_with_mask, measure_contrast
from .regions import find_regions
from .shapes import MIN_ALPHA, find_alpha_window

CUT_OUT_SETTINGS = {
    "tolerance": Setting(
        0.03,
        0.005,
        0.5,
        "The least difference from the ground that counts as paint. "
        "Increase it to remove shadows and pencil; decrease it to keep pale washes.",
    ),
    "gap": Setting(
        0.008,
        0.0,
        0.5,
        "Marks closer than this fraction of the sheet's short side form one motif.",
    ),
    "min_size": Setting(
        0.015, 0.0, 1.0, "Marks smaller than this fraction of the sheet's short side are dust."
    ),
}
CUT_OUT_HELP = {
    "image": "A scan or a generated sheet of motifs, on a plain, paper or transparent ground.",
    "mask": "White marks the motifs, and replaces the detection of the ground.",
    "invert_mask": "Cut out where the mask is black, as for the mask from Load Image.",
    "fill_holes": "Keep enclosed areas of the ground's color, such as white petals in an outline.",
}
DETECTION_FRACTION = 0.4  # Of a sheet's progress.
DUST_FRACTION = 1 / 3  # Of min_size, for a speck that is within the gap of a motif.
BORDER_PIXELS = 2


def cut_out(
    image: Tensor,
    *,
    mask: Tensor | None = None,
    invert_mask: bool = False,
    tolerance: float = CUT_OUT_SETTINGS["tolerance"].default,
    gap: float = CUT_OUT_SETTINGS["gap"].default,
    min_size: float = CUT_OUT_SETTINGS["min_size"].default,
    fill_holes: bool = False,
    progress: Progress = ignore_progress,
) -> Tensor:
    """Return the motifs of [B,H,W,C] sheets as [N,h,w,4], centered, unscaled, in reading order."""
    check_images("image", image)
    check_settings(CUT_OUT_SETTINGS, tolerance=tolerance, gap=gap, min_size=min_size)
    masks = validate_masks("mask", mask)
    sheet_count = get_batch_size(image=image, mask=masks)
    check_pixel_count("image", 1, *image.shape[1:3])
    motifs = []
    for index in range(sheet_count):
        sheet = convert_to_array(convert_to_channels_last("image", get_frame(image, index)))
        alpha = None if masks is None else _read_mask(get_frame(masks, index), invert_mask, sheet)
        sheet_progress = scale_progress(progress, index / sheet_count, (index + 1) / sheet_count)
        for motif in _extract_motifs(
            sheet, alpha, tolerance, gap, min_size, fill_holes, sheet_progress
        ):
            if window := find_alpha_window(motif[..., 3] > 0):
                motif[motif[..., 3] == 0] = 0
                motifs.append(motif[window])
    if not motifs:
        raise InputError(
            "mask selects no motif. Check invert_mask, or decrease min_size."
            if masks is not None
            else f"image has no motif at tolerance {tolerance} and min_size {min_size}. "
            "Decrease them, leave a margin of ground around the motifs, or connect a mask."
        )
    progress(1)
    return _stack_centered(motifs).to(image.device)


def _read_mask(mask: Tensor, is_inverted: bool, sheet: np.ndarray) -> np.ndarray:
    import cv2  # Slow to import, and the host loads this module at startup.

    alpha = convert_to_channels_last("mask", mask[..., None])[0, 0].numpy()
    alpha = cv2.resize(alpha, sheet.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return 1 - alpha if is_inverted else alpha


def _extract_motifs(
    sheet: np.ndarray,
    mask: np.ndarray | None,
    tolerance: float,
    gap: float,
    min_size: float,
    fill_holes: bool,
    progress: Progress,
) -> Iterator[np.ndarray]:
    pixels = sheet.repeat(3, 2) if sheet.shape[2] == 1 else sheet[..., :3]
    has_alpha = sheet.shape[2] == 4 and sheet[..., 3].min() < 0.5
    alpha = mask
    if has_alpha:
        alpha = sheet[..., 3] if mask is None else np.minimum(mask, sheet[..., 3])
    if alpha is None:
        ground = estimate_ground(pixels)
        if not ground.is_plain:
            raise InputError(NO_GROUND_MESSAGE)
        threshold = max(tolerance, GRAIN_PEAK_FACTOR * ground.grain)
        dust_area = (DUST_FRACTION * min_size * min(pixels.shape[:2])) ** 2
        options = MatteOptions(threshold, dust_area, fill_holes)
        detection_progress = scale_progress(progress, 0, DETECTION_FRACTION)
        is_mark = _detect_marks(pixels, ground, threshold, detection_progress)
    else:
        is_mark = alpha > MIN_ALPHA
    regions = find_regions(is_mark, gap, min_size, drop_frame=alpha is None)
    for index, region in enumerate(regions):
        progress(DETECTION_FRACTION + (1 - DETECTION_FRACTION) * index / len(regions))
        window, is_inside = region[:2], region.create_mask()
        if alpha is None:
            colors = ground.read_window(*window)
            yield extract_from_ground(pixels[window], colors, is_inside, options)
        elif has_alpha:
            yield np.dstack([pixels[window], alpha[window] * is_inside])
        else:
            yield extract_with_mask(pixels[window], alpha[window] * is_inside)


def _detect_marks(
    pixels: np.ndarray, ground: Ground, threshold: float, progress: Progress
) -> np.ndarray:
    height, width = pixels.shape[:2]
    is_mark = np.empty((height, width), bool)

    def detect_band(band: slice) -> None:
        rows = slice(max(0, band.start - 1), min(height, band.stop + 1))
        contrast = measure_contrast(pixels[rows] - ground.read_window(rows, slice(0, width)))
        is_mark[band] = contrast[band.start - rows.start : band.stop - rows.start] > threshold

    run_in_bands(detect_band, height, width, 16, progress)
    return is_mark


def _stack_centered(motifs: list[np.ndarray]) -> Tensor:
    height, width = (max(x.shape[axis] for x in motifs) + 2 * BORDER_PIXELS for axis in (0, 1))
    check_pixel_count("The motifs (increase min_size for fewer)", len(motifs), height, width)
    batch = np.zeros((len(motifs), height, width, 4), np.float32)
    for frame, motif in zip(batch, motifs, strict=True):
        top, left = (height - motif.shape[0]) // 2, (width - motif.shape[1]) // 2
        frame[top : top + motif.shape[0], left : left + motif.shape[1]] = motif
    return torch.from_numpy(batch)
