"""The description of one network in an ablation study."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from ...core.models.specs import Network
from ...training.recipe import CtaRecipe


@dataclass(frozen=True)
class Variant:
    build_network: Callable[[], Network]
    recipe: CtaRecipe | None = None  # Without one, the network is scored as it is built.
    # Additional inference settings to score the same weights with, by label.
    extra_settings: dict[str, dict[str, object]] = field(default_factory=dict)
    # Returns the context in which the network is scored.
    override_constants: Callable[[], AbstractContextManager[object]] = nullcontext
