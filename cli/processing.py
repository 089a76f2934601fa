"""The loop common to image commands: read each input, apply an operation, write the result."""

import logging
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from ..core.base.errors import InputError, StyleLoomError
from ..core.base.progress import Progress, ignore_progress, scale_progress
from ..core.base.units import DPI, Resolution, convert_to_resolution
from ..core.files.image_formats import DPI_FORMATS, LOSSLESS_FORMATS, get_output_format
from ..core.files.image_reader import read_image_file
from ..core.files.image_writer import encode_image
from ..core.files.numbered_files import write_numbered_files
from ..core.files.parallel_encoding import encode_in_parallel, get_encoder_count
from .listing import list_image_paths
from .outputs import plan_outputs
from .progress import open_progress_bar

logger = logging.getLogger(__name__)

OPERATION_FRACTION = 0.9  # Of the progress bar; the remainder is for encoding.
MAX_BACKGROUND_PIXELS = 25_000_000  # A pending write holds its input and its result in memory.

type Writer = Callable[[Progress], None]  # Encodes and writes one result.


class InputImage(NamedTuple):
    path: Path
    image: Tensor
    resolution: Resolution | None  # From --dpi if given, otherwise from the file.
    bit_depth: int
    progress: Progress

    @property
    def print_dpi(self) -> float:
        return max(self.resolution) if self.resolution else DPI.default


class OperationResult(NamedTuple):
    image: Tensor
    secondary: Tensor | None = None  # For --unit or --swatches.
    is_to_scale: bool = False  # The size was computed from `print_dpi`, so the file must store it.


def convert_images(
    options: Namespace,
    sources: list[Path],
    operation: Callable[[InputImage], Tensor | OperationResult],
    other_inputs: Iterable[Path | None] = (),
    secondary_path: Path | None = None,
) -> None:
    """Apply `operation` to each image, and write the result at the input's DPI and bit depth."""
    plan = plan_outputs(options.output, sources, other_inputs, secondary_path)

    def convert_image(source: InputImage) -> Writer:
        operation_progress = scale_progress(source.progress, 0, OPERATION_FRACTION)
        result = operation(source._replace(progress=operation_progress))
        if isinstance(result, Tensor):
            result = OperationResult(result)
        if result.is_to_scale:
            source = source._replace(resolution=(source.print_dpi,) * 2)
        return partial(write_result, source, result)

    def write_result(source: InputImage, result: OperationResult, progress: Progress) -> None:
        secondary_files = {}
        if secondary_path and result.secondary is not None:
            secondary_files[secondary_path] = encode_output(
                source, result.secondary, secondary_path
            )
        data = encode_output(source, result.image, plan.paths[source.path], progress)
        plan.write_files([(source.path, data)], secondary_files)

    process_images(options, [*plan.paths], convert_image)


def convert_frames(
    options: Namespace,
    sources: list[Path],
    operation: Callable[[Tensor, Progress], Tensor],
    other_inputs: Iterable[Path | None],
) -> None:
    """Apply `operation` to the images as one batch, and write all frames or none."""
    plan = plan_outputs(options.output, sources, other_inputs)
    frames = [InputImage(path, *read_image_file(path), ignore_progress) for path in plan.paths]
    for frame in frames:
        if frame.image.shape != frames[0].image.shape:
            raise InputError(
                f"{frame.path} differs from {frames[0].path} in size or alpha. "
                "Give all frames the same size and channels."
            )
    batch = torch.cat([frame.image for frame in frames])
    frames = [
        frame._replace(image=view) for frame, view in zip(frames, batch.split(1), strict=True)
    ]
    with open_progress_bar(len(frames)) as progress:
        results = operation(batch, progress).split(1)
    encoders = [
        partial(encode_output, frame, image, plan.paths[frame.path])
        for frame, image in zip(frames, results, strict=True)
    ]
    contents = encode_in_parallel(encoders, ignore_progress)
    plan.write_files(zip(plan.paths, contents, strict=True), {})


def process_images(
    options: Namespace,
    sources: list[Path],
    handler: Callable[[InputImage], Writer | None],
    square_pixels: bool = True,
) -> None:
    """Call `handler` on each image. With several images, log each failure and raise at the end.

    A `Writer` that `handler` returns may run in another thread, during the next images.
    """
    paths, failed_names = list_image_paths(sources), []
    dpi = vars(options).get("dpi")
    resolution_override = None if dpi is None else convert_to_resolution(dpi)

    def read_input(path: Path, progress: Progress) -> InputImage:
        image, resolution, bit_depth = read_image_file(path, square_pixels=square_pixels)
        return InputImage(path, image, resolution_override or resolution, bit_depth, progress)

    @contextmanager
    def record_failure(path: Path) -> Iterator[None]:
        try:
            yield
        except StyleLoomError as error:
            if len(paths) == 1:
                raise
            logger.error("%s: %s", path.name, error)
            failed_names.append(path.name)

    def wait_for_writes(max_pending_count: int) -> None:
        while len(pending_writes) > max_pending_count:
            path, future = pending_writes.popleft()
            with record_failure(path):
                future.result()

    def process_image(path: Path, progress: Progress) -> None:
        source = read_input(path, progress)
        if not (write := handler(source)):
            return
        if path == paths[-1] or source.image[..., 0].numel() > MAX_BACKGROUND_PIXELS:
            write(scale_progress(progress, OPERATION_FRACTION, 1))
        else:
            pending_writes.append((path, pool.submit(write, ignore_progress)))

    pending_writes: deque[tuple[Path, Future[None]]] = deque()
    with ThreadPoolExecutor(get_encoder_count()) as pool, open_progress_bar(len(paths)) as progress:
        for index, path in enumerate(paths):
            image_progress = scale_progress(progress, index / len(paths), (index + 1) / len(paths))
            wait_for_writes(get_encoder_count() - 1)
            with record_failure(path):
                process_image(path, image_progress)
            image_progress(1)
        wait_for_writes(0)
    if failed_names:
        raise InputError(
            f"{len(failed_names)} of {len(paths)} images failed: {', '.join(failed_names)}."
        )


def read_readable_images(sources: list[Path]) -> Iterator[Tensor]:
    """Yield each image for a first pass. `process_images` reports those that cannot be read."""
    paths = list_image_paths(sources)
    with open_progress_bar(len(paths)) as progress:
        for index, path in enumerate(paths, 1):
            with suppress(StyleLoomError):
                yield read_image_file(path).image
            progress(index / len(paths))


def write_numbered_images(
    source: InputImage, images: Iterable[Tensor], directory: Path, prefix: str
) -> None:
    """Write each [1,H,W,C] image as a PNG file, and print the paths."""
    encoders = [partial(encode_output, source, image, Path("part.png")) for image in images]
    contents = enumerate(encode_in_parallel(encoders, source.progress))
    paths = write_numbered_files(directory, prefix, ((i, ".png", data) for i, data in contents))
    sys.stdout.writelines(f"{path}\n" for path in paths)


def encode_output(
    source: InputImage, image: Tensor, path: Path, progress: Progress = ignore_progress
) -> bytes:
    """Encode `image` at the resolution and bit depth of `source`, if the format supports them."""
    format_name = get_output_format(path)
    bit_depth = source.bit_depth if format_name in LOSSLESS_FORMATS else 8
    data = encode_image(image, path, source.resolution, bit_depth, progress)
    if bit_depth < source.bit_depth:
        logger.warning("%s is 8-bit. PNG and TIFF keep the 16-bit depth of %s.", path, source.path)
    if source.resolution and format_name not in DPI_FORMATS:
        logger.warning("%s does not store %g DPI. PNG and TIFF do.", path, source.print_dpi)
    return data
