"""Parse ink codes as users type or paste them."""

import re
import unicodedata
from itertools import groupby

import numpy as np

from ..base.errors import InputError
from .codes import MAX_INKS, pack_rgb

SEPARATORS = r"\s,;|'\"`\u2018-\u201f\u00ab\u00bb\[\]{}\u200b\u3001\ufeff"
# A parenthesized list of numbers with its function name, or one word.
TOKEN = re.compile(rf"(?:rgba?\s*|\w*)\([\d\s,.%/+-]*\)|[^{SEPARATORS}()]+", re.I)
HEX_CODE = re.compile(r"#?([\da-f]{3})|(?:#|0x)?([\da-f]{6})|#([\da-f]{6})ff", re.I | re.A)
NUMBER = re.compile(r"\d{1,3}|\d*\.\d+")
RGB_FUNCTION = re.compile(r"(?:rgba?\s*)?\((.*)\)", re.I | re.S)
COMPONENT = re.compile(r"(\d+(?:\.\d+)?)(%?)")
REMEDY = "use hex codes or RGB values, such as #1d3557, rgb(230, 57, 70)."


def parse_inks(name: str, text: str) -> np.ndarray:
    """Parse hex codes and `rgb(r, g, b)` values in `text` to 0xRRGGBB integers."""
    tokens = TOKEN.findall(unicodedata.normalize("NFKC", text))
    _reject_ambiguous_numbers(name, tokens)
    inks = [_parse_token(name, token) for token in tokens]
    if len(inks) > MAX_INKS:
        raise InputError(f"{name} has {len(inks)} codes; use at most {MAX_INKS}.")
    return np.array(inks, np.int32)


def _reject_ambiguous_numbers(name: str, tokens: list[str]) -> None:
    """A 3-digit number is both a short hex code and a decimal; accept it only if clearly hex."""
    has_short_hex = any(re.fullmatch(r"(?!\d+$)[\da-f]{3}", token, re.I) for token in tokens)
    for is_number, group in groupby(tokens, lambda token: bool(NUMBER.fullmatch(token))):
        numbers = list(group)
        if not is_number:
            continue
        if len(numbers) >= 3 and sum(float(number) <= 255 for number in numbers) >= 2:
            raise InputError(
                f"{name} contains {', '.join(numbers)!r}, which may be decimal or hex. "
                f"Write rgb({', '.join(numbers[:3])}) for one color, or start each hex code with #."
            )
        for number in numbers:
            if len(number) == 3 and len(set(number)) > 1 and not has_short_hex:
                raise InputError(
                    f"{name} contains the number {number!r}. Start a hex code with #, "
                    "or write decimal values as rgb(230, 57, 70)."
                )


def _parse_token(name: str, token: str) -> int:
    if match := HEX_CODE.fullmatch(token):
        return int(match[2] or match[3] or "".join(2 * digit for digit in match[1]), 16)
    if not (match := RGB_FUNCTION.fullmatch(token)):
        raise InputError(f"{name} contains {token!r}; {REMEDY}")
    fields = re.findall(r"[^\s,/]+", match[1])
    if token.lower().startswith("rgb") and fields[3:] in (["1"], ["1.0"], ["100%"]):
        del fields[3]
    components = [COMPONENT.fullmatch(field) for field in fields]
    # A fraction without a percent sign may be on a scale of 0 to 1, so it is rejected.
    values = [
        float(x[1]) / (100 if x[2] else 255) for x in components if x and (x[2] or "." not in x[1])
    ]
    if len(fields) != 3 or len(values) != 3 or max(values) > 1:
        raise InputError(
            f"{name} contains {token!r}; RGB takes 3 integers from 0 to 255 or 3 percentages, "
            "and no transparency."
        )
    return int(pack_rgb(np.array(values)))
