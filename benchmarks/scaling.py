"""Measure time, peak memory and cancellation latency against image size, on a Linux CPU.

With the default sizes, this also writes scaling.png to the working directory.
"""

import argparse
import re
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import psutil
import torch
from matplotlib.figure import Figure
from timing import STYLIZERS, format_size, load_square_samples, parse_size, write_header, write_row

import styleloom
from styleloom.core.image.windows import Size

SIZES = (*((2**n, 2**n) for n in range(8, 13)), (1500, 30000), (8000, 12000))
MAX_STYLE_SIDE, SOURCE_SIDE = 4096, 1024
PLOT_PATH = Path("scaling.png")


class Measurement(NamedTuple):
    seconds: float
    mebibytes: float
    max_progress_interval: float


def measure_call(kind: str, size: Size) -> Measurement:
    """Measure one call with an uncached style as large as the content, after a warm-up call."""
    cpu, model, run_stylizer = torch.device("cpu"), styleloom.load_model(kind), STYLIZERS[kind]
    (source,) = load_square_samples("content_street*", min(SOURCE_SIDE, *size), cpu)
    run_stylizer(source[:, :64, :64], source[:, 64:128, :64], model)
    rows, columns = (torch.arange(side) % len(source[0]) for side in size)
    content = source[:, rows][:, :, columns].contiguous()
    (style,) = load_square_samples("style_van_gogh*", min(MAX_STYLE_SIDE, max(size)), cpu)
    initial_bytes = psutil.Process().memory_info().rss
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    timestamps = [time.perf_counter()]
    result = run_stylizer(
        content, style, model, progress=lambda _: timestamps.append(time.perf_counter())
    )
    peak_bytes = 1024 * int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0])
    extra_mebibytes = (peak_bytes - initial_bytes - result.nbytes) / 2**20
    max_interval = max(stop - start for start, stop in pairwise(timestamps))
    return Measurement(timestamps[-1] - timestamps[0], extra_mebibytes, max_interval)


def save_plot(measurements: dict[str, list[Measurement]]) -> None:
    figure = Figure((9, 3.4), dpi=100, layout="constrained")
    megapixels = [height * width / 1e6 for height, width in SIZES]
    for field_index, label in enumerate(("Seconds", "MiB beyond inputs and result")):
        axes = figure.add_subplot(
            1, 2, field_index + 1, xscale="log", xlabel="Megapixels", ylabel=label
        )
        for kind, series in measurements.items():
            axes.plot(
                megapixels, [measurement[field_index] for measurement in series], "o-", label=kind
            )
        axes.set(**{"ylim": (0, 1024)} if field_index else {"yscale": "log"})
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(PLOT_PATH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=parse_size, nargs="+", default=SIZES, help="such as 512")
    sizes = parser.parse_args().sizes
    write_header("Stylizer", "Size", "s", "MiB", "Cancellation latency, s")
    measurements: dict[str, list[Measurement]] = {kind: [] for kind in STYLIZERS}
    for kind, series in measurements.items():
        for size in sizes:
            # One process per measurement, so that the allocator retains no earlier memory.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                series.append(measurement := pool.submit(measure_call, kind, size).result())
            write_row(kind, format_size(size), *(f"{x:.3g}" for x in measurement))
    if sizes == SIZES:
        save_plot(measurements)


if __name__ == "__main__":
    main()
