"""InputSpec declarations in the host's format."""

from collections.abc import Iterable
from typing import Any, Self

from ..core.base.settings import Setting
from ..core.base.units import DPI

CATEGORY = "StyleLoom"
MODEL_TYPE = "STYLELOOM_MODEL"
REGIONS_TYPE = "STYLELOOM_REGIONS"
# The front end rounds a typed value to the decimals of its step.
FLOAT_STEP = 0.001
LENGTH_STEP = 0.0001  # Sixteenths of an inch.

InputSpec = tuple[str | list[str], dict[str, Any]]
InputTypes = dict[str, dict[str, Any]]


def declare_socket(type_name: str, tooltip: str) -> InputSpec:
    return type_name, {"tooltip": tooltip}


def declare_choice(options: Iterable[str], tooltip: str) -> InputSpec:
    """Declare a combo widget whose default is the first option."""
    return list(options), {"tooltip": tooltip}


def declare_boolean(tooltip: str, default: bool = False) -> InputSpec:
    return "BOOLEAN", {"default": default, "tooltip": tooltip}


def declare_text(default: str, tooltip: str) -> InputSpec:
    return "STRING", {"default": default, "tooltip": tooltip}


def declare_numbers(
    settings: dict[str, Setting], *names: str, **options: object
) -> dict[str, InputSpec]:
    """Declare numeric widgets in the order of `names`: workflows store values by position."""
    return {name: _declare_number(settings[name], options) for name in names}


def _declare_number(setting: Setting, options: dict[str, object]) -> InputSpec:
    type_name, step = ("INT", 1) if setting.is_integer else ("FLOAT", FLOAT_STEP)
    limits = {"min": setting.minimum, "max": setting.maximum, "step": step}
    return type_name, {"default": setting.default, **limits, "tooltip": setting.help, **options}


class _IntOrFloat(str):
    """A type name that matches INT and FLOAT links. The host compares types with `!=`."""

    def __ne__(self, other: object) -> bool:
        return other not in ("INT", "FLOAT")


# Workflow converters see a plain INT. web/inputs.js widens the type in the browser.
DPI_INPUT: InputSpec = _IntOrFloat("INT"), _declare_number(DPI, {})[1]


class ChoiceOutput(str):
    """The type of an output that links to every combo input that offers all of its `options`.

    The front end sees COMBO. The host compares an input's list of options with `!=`.
    """

    options: frozenset[str]

    def __new__(cls, options: Iterable[str]) -> Self:
        output_type = super().__new__(cls, "COMBO")
        output_type.options = frozenset(options)
        return output_type

    def __ne__(self, other: object) -> bool:
        return not self.options.issubset(other) if isinstance(other, list) else other != "COMBO"
