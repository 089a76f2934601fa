"""Scoring a model on content-style pairs, with a contact sheet of its outputs."""

import time
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core.base.progress import Progress
from ..core.files.image_reader import read_image
from ..core.image.alpha import composite_on_white
from ..core.image.contact_sheet import Cell, draw_contact_sheet, resize_longer_side
from ..core.image.resample import crop_center_square
from ..core.models.model import StyleModel
from ..core.models.specs import CTA_KIND, get_kind
from ..core.stylize.painterly import stylize
from ..core.stylize.photo import stylize_photo
from .metrics import (
    InceptionExtractor,
    compute_fidelity_metrics,
    compute_frechet_distance,
    compute_hue_gap,
)

MAX_SHEET_PAIRS, PAIRS_PER_ROW, CELL_SIDE = 24, 2, 320
MAX_CACHED_FILES = 24


class Evaluation(NamedTuple):
    summary: dict[str, float | None]
    sheet: Tensor


class FeatureStore:
    """Caches the Inception features of recent files, which many pairs and variants reuse."""

    def __init__(self, device: torch.device, side: int) -> None:
        self.extractor, self.side = InceptionExtractor(device), side
        self.get_fid_features = lru_cache(MAX_CACHED_FILES)(
            lambda path: self.extractor.extract_fid_features(self.load_image(path))
        )
        self.get_embeddings = lru_cache(2 * MAX_CACHED_FILES)(
            lambda path: self.extractor.extract_embeddings(self.load_image(path))
        )

    def load_image(self, path: Path) -> Tensor:
        image = composite_on_white(read_image(path).movedim(3, 1))
        return crop_center_square(image, self.side).clamp(0, 1).movedim(1, 3)


def select_pairs(
    contents: list[Path], styles: list[Path], max_pairs: int
) -> list[tuple[Path, Path]]:
    """Return distinct pairs, taking contents and styles in round-robin order."""
    pair_count = min(max_pairs, len(contents) * len(styles))
    positions = (divmod(pair_index, len(contents)) for pair_index in range(pair_count))
    return [(contents[i], styles[(i + offset) % len(styles)]) for offset, i in positions]


@torch.no_grad()
def evaluate_model(
    model: StyleModel,
    pairs: list[tuple[Path, Path]],
    store: FeatureStore,
    progress: Progress,
    **settings: Any,
) -> Evaluation:
    run_stylizer = stylize_photo if get_kind(type(model.network)) == CTA_KIND else stylize
    rows, pooled_features = [], []
    cells: list[Cell | None] = []
    for index, paths in enumerate(pairs):
        content, style = map(store.load_image, paths)
        start_time = time.perf_counter()
        output = run_stylizer(content, style, model, **settings)
        milliseconds = 1000 * (time.perf_counter() - start_time)
        output_features = store.extractor.extract_fid_features(output)
        style_features = store.get_fid_features(paths[1])
        pooled_features.append((output_features.pooled, style_features.pooled))
        scores = {
            "sifid": compute_frechet_distance(output_features.spatial, style_features.spatial),
            "hue_gap": compute_hue_gap(output, style, *map(store.get_embeddings, paths)),
            **compute_fidelity_metrics(output, content),
            "milliseconds": milliseconds,
        }
        rows.append(scores)
        if index < MAX_SHEET_PAIRS:
            score_caption = f"sifid {scores['sifid']:.1f}, ssim {scores['ssim']:.2f}"
            images = (resize_longer_side(x, CELL_SIDE) for x in (content, style, output))
            cells += zip((paths[0].stem, paths[1].stem, score_caption), images, strict=True)
        progress((index + 1) / len(pairs))
    pooled_outputs, pooled_styles = (torch.cat(x) for x in zip(*pooled_features, strict=True))
    summary = {
        "pairs": len(pairs),
        "fid": compute_frechet_distance(pooled_outputs, pooled_styles) if len(pairs) > 1 else None,
    }
    summary |= {name: _aggregate_metric(name, [row[name] for row in rows]) for name in rows[0]}
    return Evaluation(summary, draw_contact_sheet(cells, 3 * PAIRS_PER_ROW))


def _aggregate_metric(name: str, values: list[float]) -> float | None:
    """Return the mean, ignoring NaN. Timings use the median, to exclude the warmup call."""
    valid_values = [x for x in values if not np.isnan(x)]
    if not valid_values:
        return None
    aggregate = np.median(valid_values) if name == "milliseconds" else np.mean(valid_values)
    return round(float(aggregate), 4)
