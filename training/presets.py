"""Named recipes. Each network's first preset is its default."""

from dataclasses import fields, replace
from typing import Any

from .recipe import WINDOW_MARGIN, CtaRecipe, LiteRecipe, OutlineRecipe, Recipe

GPU_OVERRIDES: dict[str, Any] = {
    "batch": 32,
    "echoes": 6,
    "learning_rate": 1.5e-3,
    "style_crops": 10**6,
}


def _replace_loss_weights[RecipeT: Recipe](recipe: RecipeT, **weights: float) -> RecipeT:
    """Return `recipe` with these loss `weights`, and 0 for every other loss."""
    names = (field.name for field in fields(recipe) if field.name.endswith("_weight"))
    changes: dict[str, Any] = {
        name: weights.get(name.removesuffix("_weight"), 0.0) for name in names
    }
    return replace(recipe, **changes)


LITE_PRESETS = {
    "studio": LiteRecipe(),
    "gpu": LiteRecipe(steps=12_000, crop=224, **GPU_OVERRIDES),
    "paper": _replace_loss_weights(
        LiteRecipe(
            steps=60 * 80_000 // 8,  # 60 epochs of the paper's COCO subset.
            batch=8,
            learning_rate=1e-4,
            decay_share=10 / 60,
            crop=512 - 2 * WINDOW_MARGIN,
            has_paper_losses=True,
        ),
        content=1.0,
        style=10.0,
        identity=50.0,
        pattern=0.5,
    ),
}
CTA_PRESETS = {
    "studio": CtaRecipe(),
    "gpu": CtaRecipe(steps=20_000, **GPU_OVERRIDES),
}
OUTLINE_PRESETS = {"studio": OutlineRecipe()}
