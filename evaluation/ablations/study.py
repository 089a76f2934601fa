"""Training and scoring every ablation variant with each seed."""

import json
import logging
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import torch

from ...core.base.progress import ignore_progress
from ...core.cta.network import Cta
from ...core.files.atomic_write import write_atomically
from ...core.files.image_writer import translate_write_errors
from ...core.files.tensor_file import write_tensors
from ...core.models.model import create_model, select_dtype
from ...core.models.specs import CTA_KIND, LITE_KIND, Network
from ...training.checkpoint import read_run_state, report_invalid_state
from ...training.cta.train import set_up_cta_training
from ...training.job import TrainingJob
from ...training.outputs import check_report_files, create_output_directory, write_scores
from ...training.trainer import run_training_loop
from ..scoring import FeatureStore, evaluate_model, select_pairs
from .claims import Scores, format_claims_table
from .cta_variants import CTA_CLAIMS, CTA_VARIANTS
from .lite_variants import LITE_CLAIMS, LITE_VARIANTS

logger = logging.getLogger(__name__)

SEEDS = (0, 1)
VARIANTS = LITE_VARIANTS | CTA_VARIANTS
VARIANT_NAMES = {LITE_KIND: list(LITE_VARIANTS), CTA_KIND: list(CTA_VARIANTS)}
PARAMETERS_KIND, PARAMETERS_NAME = "ablation", "learned.safetensors"
CLAIMS_NAME = "claims.md"


class TrainingBudget(NamedTuple):
    """The recipe fields that are equal for all variants."""

    steps: int
    batch: int
    echoes: int


def train_variants(job: TrainingJob, budget: TrainingBudget, names: list[str]) -> None:
    for seed, name in product(SEEDS, names):
        _load_or_train_variant(name, seed, job, budget)


def run_ablation_study(
    job: TrainingJob,
    budget: TrainingBudget,
    contents: list[Path],
    styles: list[Path],
    max_pairs: int,
    side: int,
    kind: str | None,
) -> Path:
    """Train on the job's images, score on `contents` and `styles`, and return claims.md's path.

    `kind` selects one stylizer's variants.
    """
    variants = {name: VARIANTS[name] for name in (VARIANT_NAMES[kind] if kind else VARIANTS)}
    labels = [x for name, variant in variants.items() for x in (name, *variant.extra_settings)]
    sheet_names = {(label, seed): f"{label}-seed-{seed}.jpg" for label in labels for seed in SEEDS}
    check_report_files(job.output_directory, [CLAIMS_NAME, *sheet_names.values()], labels[0])
    store = FeatureStore(job.device, side)
    create_output_directory(job.output_directory)
    train_variants(job, budget, list(variants))  # A failure here leaves previous scores intact.
    scores: Scores = {}
    for seed, (name, variant) in product(SEEDS, variants.items()):
        network = _load_or_train_variant(name, seed, job, budget)
        model = create_model(network, job.device, select_dtype(network, job.device))
        # CTA is scored with another photograph as the style.
        style_paths = [*contents[1:], contents[0]] if isinstance(network, Cta) else styles
        pairs = select_pairs(contents, style_paths, max_pairs)
        for label, settings in [(name, dict[str, object]()), *variant.extra_settings.items()]:
            logger.info("Scoring %s, seed %d", label, seed)
            seeded = settings if isinstance(network, Cta) else settings | {"seed": seed}
            with variant.override_constants():
                summary, sheet = evaluate_model(model, pairs, store, ignore_progress, **seeded)
            metrics = {key: value for key, value in summary.items() if value is not None}
            scores.setdefault(label, []).append(metrics)
            write_scores(job.output_directory, scores, sheet_names[label, seed], sheet)
    claims = [claim for claim in (*LITE_CLAIMS, *CTA_CLAIMS) if claim.better in scores]
    with translate_write_errors(claims_path := job.output_directory / CLAIMS_NAME):
        write_atomically(claims_path, format_claims_table(claims, scores).encode())
    return claims_path


def _load_or_train_variant(
    name: str, seed: int, job: TrainingJob, budget: TrainingBudget
) -> Network:
    """Store the trainable parameters in a small file, which suffices to score on any machine."""
    torch.manual_seed(seed)
    variant, directory = VARIANTS[name], job.output_directory / f"{name}-seed-{seed}"
    network = variant.build_network()
    if variant.recipe is None:
        return network
    recipe = replace(variant.recipe, seed=seed, **budget._asdict())
    config = replace(job.create_run_config(recipe), output_directory=directory)
    if not (path := directory / PARAMETERS_NAME).exists():
        logger.info("Training %s, seed %d", name, seed)
        assert isinstance(network, Cta)
        run_training_loop(network, *set_up_cta_training(network, job, recipe), config)
        tensors = {key: x.half() for key, x in network.named_parameters() if x.requires_grad}
        metadata = {"kind": PARAMETERS_KIND, "recipe": json.dumps(config.settings.values)}
        with translate_write_errors(path):
            write_tensors(path, tensors, metadata)
    tensors, _ = read_run_state(path, PARAMETERS_KIND, config.settings)
    with report_invalid_state(path):
        network.load_state_dict(tensors, strict=False)
    return network
