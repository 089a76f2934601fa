"""Time Colorway, screens and the spec sheet, and measure their memory, at two sizes."""

import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable

import cv2
import torch
from timing import write_header, write_row

import styleloom
from styleloom.core.base.paths import SAMPLES_DIRECTORY

PALETTE = "Ecru #FBF3E4, Blush #F2B5A0, Madder #D9594C, Sage #6B8F71, Ink #22333B"
SIDES = (1024, 8192)


def measure_case(name: str, side: int, case: Callable[[], object]) -> None:
    """Write wall and CPU time, and the peak of the allocations that Python and NumPy trace."""
    tracemalloc.start()
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    case()
    wall, cpu = time.perf_counter() - wall_start, time.process_time() - cpu_start
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    write_row(name, side, f"{wall:.2f}", f"{cpu:.2f}", f"{peak_bytes / 1e6:.0f}")


def create_cases(side: int, directory: str) -> dict[str, Callable[[], object]]:
    painting = styleloom.read_image(SAMPLES_DIRECTORY / "style_morris_wandle.jpg")
    flat = styleloom.reduce_colors(painting, inks=PALETTE).image

    def resize_image(image: torch.Tensor, interpolation: int) -> torch.Tensor:
        pixels = cv2.resize(image[0].numpy(), (side, side), interpolation=interpolation)
        return torch.from_numpy(pixels)[None]

    painting, flat = resize_image(painting, cv2.INTER_LINEAR), resize_image(flat, cv2.INTER_NEAREST)
    return {
        "Tonal colorway": lambda: styleloom.colorway(painting, palette=PALETTE),
        "Screens and PSD": lambda: styleloom.save_for_print(
            flat,
            directory,
            format="screens-psd",
            inks=PALETTE,
            ground="Ecru",
            trap_mm=0.2,
            min_line_mm=0.25,
            marks=True,
            repeat="half-drop",
        ),
        "Spec sheet": lambda: styleloom.spec_sheet(
            flat, directory, inks=PALETTE, palettes=["#fff #135", "#fed #931"], repeat="half-drop"
        ),
    }


if __name__ == "__main__":
    write_header("Operation", "Side", "Seconds", "CPU seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as output_directory:
        for warm_up in create_cases(64, output_directory).values():
            warm_up()
        for size in [*map(int, sys.argv[1:])] or SIDES:
            for title, run_case in create_cases(size, output_directory).items():
                measure_case(title, size, run_case)
