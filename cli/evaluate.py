"""The commands that score weights, and test the papers' claims."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..core.base.errors import check_choice
from ..core.base.settings import Setting, check_settings
from ..core.models.model import load_model
from ..core.models.specs import CTA_KIND, LITE_KIND
from ..core.stylize.settings import STRENGTH
from ..training.dataset_files import find_images
from ..training.dependencies import require_train_extra
from ..training.job import TrainingJob
from ..training.outputs import check_report_files, create_output_directory, write_scores
from .flags import (
    add_cache_flags,
    add_device_flag,
    add_model_flags,
    add_run_directory_flag,
    add_setting_flags,
    get_option_values,
)
from .progress import open_progress_bar
from .train import translate_memory_errors

SHEET_NAME = "sheet.jpg"
SETTINGS = {
    "pairs": Setting(48, 1, 10**6, "Maximum number of pairs to score."),
    "side": Setting(512, 128, 2048, "Side in pixels of the scored center crop."),
    "strength": STRENGTH,
}
ABLATION_SETTINGS = {
    "steps": Setting(250, 1, 10**7, "Optimizer steps for each variant and seed."),
    "batch": Setting(4, 2, 1024, "Pairs per step; even."),
    "echoes": Setting(1, 1, 100, "Steps that reuse each batch."),
    "pairs": Setting(24, 1, 10**6, SETTINGS["pairs"].help),
    "side": SETTINGS["side"],
}


def declare_evaluate(parser: ArgumentParser) -> None:
    parser.add_argument("contents", type=Path, metavar="CONTENTS", help="a directory of images")
    parser.add_argument("styles", type=Path, metavar="STYLES", help="a directory of styles")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIRECTORY",
        help="the directory for scores.json and sheet.jpg",
    )
    add_setting_flags(parser, SETTINGS)
    add_model_flags(parser, LITE_KIND)


@translate_memory_errors()
def run_evaluate(options: Namespace) -> None:
    check_settings(SETTINGS, **get_option_values(options, *SETTINGS))
    require_train_extra("skimage", "timm")
    from ..evaluation.scoring import FeatureStore, evaluate_model, select_pairs  # Slow to import.

    model = load_model(options.model, options.device)
    contents, styles = find_images(options.contents), find_images(options.styles)
    pairs = select_pairs(contents, styles, options.pairs)
    check_report_files(options.output, [SHEET_NAME], "sifid")
    store = FeatureStore(model.device, options.side)
    create_output_directory(options.output)
    with open_progress_bar(len(pairs)) as progress:
        summary, sheet = evaluate_model(model, pairs, store, progress, strength=options.strength)
    write_scores(options.output, summary, SHEET_NAME, sheet)
    sys.stdout.write(f"{json.dumps(summary, indent=1)}\n")


def declare_ablate(parser: ArgumentParser) -> None:
    for prefix, purpose in (("", "train"), ("held_out_", "score")):
        for kind in ("contents", "styles"):
            name = prefix + kind
            parser.add_argument(
                name, type=Path, metavar=name.upper(), help=f"a directory to {purpose} on"
            )
    add_run_directory_flag(parser)
    add_setting_flags(parser, ABLATION_SETTINGS)
    help_text = "train only these variants, without scoring, to split the work among processes"
    parser.add_argument("--only", nargs="+", metavar="NAME", help=help_text)
    parser.add_argument(
        "--stylizer", choices=(LITE_KIND, CTA_KIND), help="study only this one (default: both)"
    )
    add_cache_flags(parser)
    add_device_flag(parser)


@translate_memory_errors()
def run_ablate(options: Namespace) -> None:
    check_settings(ABLATION_SETTINGS, **get_option_values(options, *ABLATION_SETTINGS))
    require_train_extra("skimage", "timm")
    from ..evaluation.ablations.study import (
        VARIANTS,
        TrainingBudget,
        run_ablation_study,
        train_variants,
    )

    directories = options.contents, options.styles, options.output
    job = TrainingJob(
        *directories,
        options.device,
        options.steps,
        cache_directory=options.cache,
        vgg_path=options.vgg,
    )
    budget = TrainingBudget(**get_option_values(options, *TrainingBudget._fields))
    if options.only:
        for name in options.only:
            check_choice("only", name, [x for x in VARIANTS if VARIANTS[x].recipe])
        train_variants(job, budget, options.only)
        return
    contents, styles = find_images(options.held_out_contents), find_images(options.held_out_styles)
    claims_path = run_ablation_study(
        job, budget, contents, styles, options.pairs, options.side, options.stylizer
    )
    sys.stdout.write(f"{claims_path}\n")
