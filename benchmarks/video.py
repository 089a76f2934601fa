"""Measure flicker on simulated shots of the samples, and compare with a per-frame peer.

The camera pans, rotates and zooms by known amounts, so the warping error needs no estimated flow.
A peer is a file as in speed.py.
"""

import argparse
import math
import runpy
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from timing import load_square_samples, write_header, write_row
from torch import Tensor

import styleloom
from styleloom.core.video.motion import compute_coordinates, sample_image
from styleloom.core.video.temporal_blend import VIDEO_MODES

SIDE, FRAME_COUNT, BORDER = 384, 12, 12
SENSOR_NOISE_STD = 0.008
CPU = torch.device("cpu")


def compute_camera_matrix(frame_index: int) -> Tensor:
    """Return the affine matrix from frame coordinates to scene coordinates."""
    angle, scale = math.radians(0.4 * frame_index), 1 - 0.005 * frame_index
    cos, sin = scale * math.cos(angle), scale * math.sin(angle)
    return torch.tensor(
        [[cos, -sin, 140 + 3.3 * frame_index], [sin, cos, 140 + 1.2 * frame_index], [0, 0, 1]]
    )


def warp_image(image: Tensor, matrix: Tensor, mode: str) -> Tensor:
    grid = compute_coordinates(torch.zeros(1, 2, SIDE, SIDE))
    coordinates = (matrix[:2, :2] @ grid.flatten(2) + matrix[:2, 2:]).view_as(grid)
    return sample_image(image.permute(0, 3, 1, 2), coordinates, mode).permute(0, 2, 3, 1)


def compute_warping_error(frames: Tensor) -> float:
    motions = (
        compute_camera_matrix(n - 1).inverse() @ compute_camera_matrix(n)
        for n in range(1, FRAME_COUNT)
    )
    warped = torch.cat(
        [warp_image(frames[n, None], motion, "bilinear") for n, motion in enumerate(motions)]
    )
    return float((frames[1:] - warped)[:, BORDER:-BORDER, BORDER:-BORDER].abs().mean())


def stylize_each_frame(
    peer: Callable[[Tensor, Tensor], Tensor], frames: Tensor, style: Tensor
) -> Tensor:
    results = [peer(x.movedim(3, 1), style.movedim(3, 1)) for x in frames.split(1)]
    return torch.cat(results).movedim(1, 3).clamp(0, 1)


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="a peer's Python file")
    peer = parser.parse_args().peer
    model, photo_model = styleloom.load_model(), styleloom.load_model("cta")
    cases: dict[str, Callable[[Tensor, Tensor], Tensor]] = {}
    if peer:
        cases[peer.stem] = partial(
            stylize_each_frame, runpy.run_path(str(peer))["load"](CPU, torch.float32)
        )
    for video in VIDEO_MODES:
        cases[f"LiteStyleFusion, {video}"] = partial(styleloom.stylize, model=model, video=video)
    cases["CTA, steady"] = partial(styleloom.stylize_photo, model=photo_model)

    torch.manual_seed(0)
    shots = []
    for scene, style in zip(
        load_square_samples("content_*", 760, CPU),
        load_square_samples("style_*", 512, CPU),
        strict=False,
    ):
        moving = torch.cat(
            [warp_image(scene, compute_camera_matrix(n), "bicubic") for n in range(FRAME_COUNT)]
        )
        clips = (moving[:1].expand(4, -1, -1, -1), moving)
        shots.append(
            (*((x + SENSOR_NOISE_STD * torch.randn(x.shape)).clamp(0, 1) for x in clips), style)
        )
    write_header("Case", "Still: change out / change in", "Moving: warping error")
    for name, case in cases.items():
        ratios = [
            float(case(still, style).diff(dim=0).abs().mean() / still.diff(dim=0).abs().mean())
            for still, _, style in shots
        ]
        error = statistics.mean(
            compute_warping_error(case(moving, style)) for _, moving, style in shots
        )
        write_row(name, f"{statistics.mean(ratios):.2f}", f"{error:.4f}")


if __name__ == "__main__":
    main()
