"""Sample loading, timing and table output for the benchmarks."""

import statistics
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from torch import Tensor

import styleloom
from styleloom.core.base.paths import SAMPLES_DIRECTORY
from styleloom.core.image.resample import crop_center_square
from styleloom.core.image.windows import Size

WARM_UP_CALLS = 2
STYLE_SIDE = 512
STYLIZERS: dict[str, Callable[..., Tensor]] = {
    "litestylefusion": styleloom.stylize,
    "cta": styleloom.stylize_photo,
}

Case = Callable[[int], object]


def parse_size(text: str) -> Size:
    """Parse "512" or "1920x1080"."""
    width, _, height = text.partition("x")
    return int(height or width), int(width)


def format_size(size: Size) -> str:
    return str(size[0]) if size[0] == size[1] else f"{size[1]}x{size[0]}"


def load_images(paths: Iterable[Path], size: Size, device: torch.device) -> list[Tensor]:
    """Return a square center crop of each file, cut to `size`, in the host's [1,H,W,C] layout."""
    images = []
    for path in sorted(paths):
        image = crop_center_square(styleloom.read_image(path)[..., :3].movedim(3, 1), max(size))
        image = image[..., : size[0], : size[1]].clamp(0, 1)
        images.append(image.movedim(1, 3).contiguous().to(device))
    return images


def load_square_samples(pattern: str, side: int, device: torch.device) -> list[Tensor]:
    return load_images(SAMPLES_DIRECTORY.glob(pattern), (side, side), device)


def write_row(*cells: object) -> None:
    sys.stdout.write(f"| {' | '.join(map(str, cells))} |\n")
    sys.stdout.flush()


def write_header(*titles: str) -> None:
    write_row(*titles)
    write_row(*("---" for _ in titles))


def measure_median_times(
    cases: dict[str, Case], call_count: int, device: torch.device
) -> dict[str, float]:
    """Interleave the cases, so that a change in system load affects all equally."""
    times: dict[str, list[float]] = {name: [] for name in cases}
    for call_index in range(WARM_UP_CALLS + call_count):
        for name, case in cases.items():
            start_time = time.perf_counter()
            case(call_index)
            if device.type == "cuda":
                torch.cuda.synchronize(device)
            times[name].append(time.perf_counter() - start_time)
    return {name: statistics.median(durations[WARM_UP_CALLS:]) for name, durations in times.items()}
