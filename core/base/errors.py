"""User-facing exceptions. Each message names the input and the remedy."""

from collections.abc import Collection


class StyleLoomError(ValueError):
    """Base class of all user-facing errors."""


class InputError(StyleLoomError):
    """An image, mask, path or setting is invalid."""


class WeightsError(StyleLoomError):
    """A weights file or checkpoint is invalid."""


def check_choice(name: str, value: object, options: Collection[str]) -> None:
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} is {value!r}; choose one of {', '.join(options)}.")
