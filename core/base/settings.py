"""Numeric settings and their validation."""

from dataclasses import dataclass
from numbers import Integral, Real

from .errors import InputError

# Keeps the config in a weights file from exhausting memory.
MAX_LAYER_WIDTH = 1024


@dataclass(frozen=True)
class Setting:
    """One numeric parameter. Node widgets, flags and range checks are generated from it."""

    default: float
    minimum: float
    maximum: float
    help: str

    @property
    def is_integer(self) -> bool:
        return isinstance(self.default, int)


def check_settings(settings: dict[str, Setting], **values: object) -> None:
    for name, value in values.items():
        setting = settings[name]
        number_type, noun = (Integral, "an integer") if setting.is_integer else (Real, "a number")
        if not isinstance(value, number_type) or not setting.minimum <= value <= setting.maximum:  # type: ignore[operator]
            raise InputError(
                f"{name} is {value!r}; use {noun} from {setting.minimum} to {setting.maximum}."
            )


def check_layer_widths(widths: dict[str, object]) -> None:
    for name, value in widths.items():
        if not isinstance(value, int) or not 1 <= value <= MAX_LAYER_WIDTH:
            raise InputError(f"{name} is {value!r}; use an integer from 1 to {MAX_LAYER_WIDTH}.")
