"""Parse lists of inks that may have names, such as `Indigo: #1D3557, Madder #B23A2E`."""

import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np

from ..base.errors import InputError
from .codes import format_hex_codes
from .parse import parse_inks

MAX_NAME_LENGTH = 60
# A separator that is not inside parentheses.
ENTRY_SEPARATOR = re.compile(r"[,;|\r\n\u3001\u060c](?![^()]*\))")
PREFIXED_CODE = re.compile(r"((?:#|\b0x)\w+|\b(?:rgba?|hs[lvb]|cmyk) ?\([^()]*\))", re.I | re.A)
BARE_CODE = re.compile(r"\b((?=[a-f]*\d)[\da-f]{6})\b", re.I | re.A)
MISTYPED_CODE = re.compile(r"(?=.*[a-f])(?=.*\d)[\da-f]{5,}", re.I)
NAME_PADDING = " :=-'\"`\u2013\u2014\u2018\u2019\u201c\u201d\u00ab\u00bb\u200b\ufeff"


@dataclass(frozen=True)
class Palette:
    inks: np.ndarray  # 0xRRGGBB, in the order typed.
    names: dict[int, str] = field(default_factory=dict)

    @property
    def unique_inks(self) -> np.ndarray:
        return np.array(list(dict.fromkeys(self.inks)), np.int32)

    def format_inks(self, inks: np.ndarray) -> list[str]:
        """Return the code of each of `inks`, after its name if any, as `parse_palette` reads."""
        return [
            f"{self.names[ink]}: {code}" if ink in self.names else code
            for ink, code in zip(inks.tolist(), format_hex_codes(inks), strict=True)
        ]


def parse_palette(name: str, text: str) -> Palette:
    """Parse ink codes, each with an optional name before or after it."""
    if not isinstance(text, str):
        raise InputError(f"{name} is {text!r}; pass hex codes as text, such as '#1d3557, #e63946'.")
    names: dict[int, str] = {}
    codes = []
    for entry in split_entries(text):
        parts = PREFIXED_CODE.split(entry)
        parts = parts if len(parts) > 1 else BARE_CODE.split(entry)
        labels = [_clean_name(name, part) for part in parts[::2]]
        if len(parts) == 1 or not any(labels):
            codes.append(entry)
            continue
        # Names follow their codes if the entry ends with one.
        if labels.pop(0 if labels[-1] else -1):
            raise InputError(f"{name} contains {entry!r}; write each ink as Indigo: #1d3557.")
        unlabeled = parts[::2]
        if any(
            part.strip(NAME_PADDING + "[]{}") for part in unlabeled if not _clean_name(name, part)
        ):
            raise InputError(f"{name} contains {entry!r}; separate its inks with commas.")
        for label, code in zip(labels, parts[1::2], strict=True):
            codes.append(code)
            if label:
                names.setdefault(int(parse_inks(name, code)[0]), label)
    return Palette(parse_inks(name, ", ".join(codes)), names)


def split_entries(text: str) -> list[str]:
    """Split `text` at commas, semicolons and line breaks, and normalize each entry's spaces."""
    # NFKC would also decompose letters of Thai and Lao names, so it converts only full-width ASCII.
    text = re.sub(r"[\uff01-\uff5e]", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    entries = ENTRY_SEPARATOR.split(unicodedata.normalize("NFC", text))
    return [" ".join(entry.split()) for entry in entries if entry.strip()]


def _clean_name(parameter: str, text: str) -> str:
    """Return the name in the `text` between two codes, or "" if it has only codes or padding."""
    name = text.lstrip(NAME_PADDING + "[]{}").rstrip(NAME_PADDING)
    if not re.search(r"\w", name) or MISTYPED_CODE.fullmatch(name):
        return ""
    if not re.search("[:=]", text):
        if not any(character.isalpha() for character in name):
            return ""
        try:
            parse_inks(parameter, name)
        except InputError:
            pass
        else:
            return ""
    if len(name) > MAX_NAME_LENGTH or re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", name):
        raise InputError(
            f"{parameter} contains the name {name!r}; use at most {MAX_NAME_LENGTH} printable "
            "characters."
        )
    return name
