"""File names that are valid on every system."""

import re

FORBIDDEN_CHARACTERS = re.compile(r'[<>:"/\\|?*\x00-\x1f]|[. ]$')
DEVICE_NAME = re.compile(
    r"^(?=(CON|CONIN\$|CONOUT\$|PRN|AUX|NUL|(COM|LPT)[0-9¹²³]) *(\.|$))", re.IGNORECASE
)


def sanitize_name(name: str) -> str:
    """Return one path component, with an underscore wherever Windows would reject it."""
    return DEVICE_NAME.sub("_", FORBIDDEN_CHARACTERS.sub("_", name))
