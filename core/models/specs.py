"""The kinds of network, and what loading and running each requires."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..cta.config import CtaConfig
from ..cta.network import Cta
from ..cta_v1.config import CtaConfig as CtaV1Config
from ..cta_v1.network import Cta as CtaV1
from ..lite.config import LiteConfig
from ..lite.network import LiteStyleFusion
from ..lite_v1.config import LiteConfig as LiteV1Config
from ..lite_v1.network import LiteStyleFusion as LiteV1

LITE_KIND = "litestylefusion"
CTA_KIND = "cta"

type Network = LiteStyleFusion | LiteV1 | Cta | CtaV1


class ModelSpec(NamedTuple):
    """`kind` and `format_version` are in a weights file's metadata."""

    kind: str
    format_version: int
    network_class: Callable[[Any], Network]
    config_class: Callable[..., object]
    supports_bfloat16: bool


MODEL_SPECS = (
    ModelSpec(LITE_KIND, 2, LiteStyleFusion, LiteConfig, supports_bfloat16=True),
    ModelSpec(LITE_KIND, 1, LiteV1, LiteV1Config, supports_bfloat16=True),
    # CTA is too small to gain from 16 bits, and their rounding would move its threshold.
    ModelSpec(CTA_KIND, 2, Cta, CtaConfig, supports_bfloat16=False),
    ModelSpec(CTA_KIND, 1, CtaV1, CtaV1Config, supports_bfloat16=False),
)


def get_spec(network_class: type) -> ModelSpec:
    return next(spec for spec in MODEL_SPECS if spec.network_class in network_class.__mro__)


def get_kind(network_class: type) -> str:
    return get_spec(network_class).kind
