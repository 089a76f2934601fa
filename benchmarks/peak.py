"""Measure a stylize call's FLOP/s as a fraction of this machine's peak convolution throughput."""

import torch
import torch.nn.functional as F
from timing import (
    STYLE_SIDE,
    STYLIZERS,
    Case,
    load_square_samples,
    measure_median_times,
    write_header,
    write_row,
)
from torch.utils.flop_counter import FlopCounterMode

import styleloom

CPU = torch.device("cpu")


def measure_throughput(case: Case) -> tuple[float, float]:
    """Return the GFLOP per call and per second, counting convolutions and matmuls."""
    seconds = measure_median_times({"": case}, 20, CPU)[""]
    with FlopCounterMode(display=False) as counter:
        case(0)
    return counter.get_total_flops() / 1e9, counter.get_total_flops() / 1e9 / seconds


def create_convolution_case(channel_count: int, dtype: torch.dtype) -> Case:
    x, weight = (
        torch.rand(shape).to(dtype, memory_format=torch.channels_last)
        for shape in ((1, channel_count, 128, 128), (channel_count, channel_count, 3, 3))
    )
    return lambda _: F.conv2d(x, weight, padding=1)


@torch.no_grad()
def measure_stylizer(kind: str) -> None:
    model = styleloom.load_model(kind)
    dtype = next(model.network.parameters()).dtype
    content, style = (load_square_samples(x, STYLE_SIDE, CPU)[1] for x in ("content_*", "style_*"))
    peak = max(
        measure_throughput(create_convolution_case(channel_count, dtype))[1]
        for channel_count in (64, 128, 256)
    )
    gflop, throughput = measure_throughput(lambda _: STYLIZERS[kind](content, style, model))
    write_row(
        kind, dtype, f"{gflop:.1f}", f"{throughput:.0f}", f"{peak:.0f}", f"{throughput / peak:.0%}"
    )


if __name__ == "__main__":
    write_header(
        "Stylizer", "Type", "GFLOP per call", "GFLOP/s", "Peak GFLOP/s", "Fraction of peak"
    )
    for name in STYLIZERS:
        measure_stylizer(name)
