"""Save Material: write a color tile and its data maps as PNG files that an engine can import."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from ..base.errors import InputError
from ..base.memory import check_pixel_count
from ..base.progress import Progress, ignore_progress, scale_progress
from ..files.image_encoder import Encoding, encode_samples
from ..files.image_writer import QUANTIZATION_PROGRESS_FRACTION, drop_opaque_alpha, quantize_image
from ..files.numbered_files import DEFAULT_PREFIX, write_numbered_files
from ..files.parallel_encoding import encode_in_parallel
from ..image.inputs import check_images, convert_to_channels_last, get_batch_size, get_frame
from ..image.repeat import LAYOUTS, Repeat, get_repeat
from ..pattern.tile import check_normal_map, render_unit
from ..printing.save import Saved


class MapFormat(NamedTuple):
    channel_count: int  # At most.
    bit_depth: int
    help: str


MAP_FORMATS = {
    "color": MapFormat(4, 8, "The color tile. Saved in sRGB, with its alpha."),
    "height": MapFormat(1, 16, "Saved as 16-bit gray, with no color profile or gamma."),
    "normal": MapFormat(3, 8, "Saved as RGB, with no color profile or gamma."),
    "roughness": MapFormat(1, 8, "Saved as gray, with no color profile or gamma."),
    "occlusion": MapFormat(1, 8, "Saved as gray, with no color profile or gamma."),
}
SAVE_REPEAT_HELP = (
    "The tile's layout. Engines repeat straight, so a drop, brick or mirror is saved as its unit."
)
MAX_GRAY_CHANNEL_DIFFERENCE = 0.05


def save_material(
    color: Tensor,
    directory: str | Path,
    *,
    filename_prefix: str = DEFAULT_PREFIX,
    repeat: str = "straight",
    height: Tensor | None = None,
    normal: Tensor | None = None,
    roughness: Tensor | None = None,
    occlusion: Tensor | None = None,
    progress: Progress = ignore_progress,
) -> Saved:
    """Write the straight-repeat unit of each [B,H,W,C] map inside `directory`, or none of them."""
    check_images("color", color)
    layout = get_repeat(repeat, LAYOUTS)
    inputs = zip(MAP_FORMATS, (color, height, normal, roughness, occlusion), strict=True)
    maps = {name: images for name, images in inputs if images is not None}
    row_count, column_count = layout.unit_tile_counts
    for name, images in maps.items():
        check_images(name, images)
        check_pixel_count(name, 1, row_count * images.shape[1], column_count * images.shape[2])
    if normal is not None:
        check_normal_map("normal", normal)
    entries = [(index, name) for index in range(get_batch_size(**maps)) for name in maps]

    encoders = [
        partial(_encode_map, name, get_frame(maps[name], index), layout) for index, name in entries
    ]
    contents = zip(entries, encode_in_parallel(encoders, progress), strict=True)
    files = write_numbered_files(
        Path(directory),
        filename_prefix,
        ((index, f"_{name}.png", data) for (index, name), data in contents),
    )
    unit_size = f"{column_count * color.shape[2]} x {row_count * color.shape[1]} px"
    return Saved(files, f"{unit_size}, for a straight repeat")


def _encode_map(name: str, image: Tensor, repeat: Repeat, progress: Progress) -> bytes:
    channel_count, bit_depth, _ = MAP_FORMATS[name]
    # A stride of 0 marks gray that was expanded to RGB, as by the Material Maps node.
    is_reduced_to_gray = channel_count == 1 and image.shape[3] > 1 and image.stride(3) > 0
    if is_reduced_to_gray and image[..., :3].diff().abs_().max() > MAX_GRAY_CHANNEL_DIFFERENCE:
        raise InputError(f"{name} is a color image. Pass the gray {name} map.")
    image = image[..., :channel_count]
    if repeat.unit_tile_counts != (1, 1):
        image = render_unit(convert_to_channels_last(name, image), repeat, name == "normal")
    samples = quantize_image(
        name, image, bit_depth, scale_progress(progress, 0, QUANTIZATION_PROGRESS_FRACTION)
    )
    if name == "color":
        samples = samples.repeat(3, 2) if samples.shape[2] == 1 else drop_opaque_alpha(samples)
    encoding = Encoding("PNG", is_for_print=name == "color")  # Only color gets an sRGB profile.
    return encode_samples(
        samples, encoding, scale_progress(progress, QUANTIZATION_PROGRESS_FRACTION, 1)
    )
