"""The `%token%` syntax of Save Image, which the front end expands only for built-in nodes."""

import re
from datetime import datetime
from typing import Any

from torch import Tensor

from ..core.files.file_names import sanitize_name
from ..core.files.numbered_files import PREFIX_HELP

BATCH_TOKEN = "%batch_num%"
PREFIX_TOOLTIP = (
    f"{PREFIX_HELP} Tokens such as %date:yyyy-MM-dd%, %width%, %batch_num% "
    "and %Node.widget% expand as in Save Image."
)
TIME_FORMATS = {
    "year": "%Y",
    "month": "%m",
    "day": "%d",
    "hour": "%H",
    "minute": "%M",
    "second": "%S",
}
DATE_FIELDS = {"M": "month", "d": "day", "h": "hour", "m": "minute", "s": "second"}
DATE_FIELD_PATTERN = re.compile("yyyy|yy|MM?|dd?|hh?|mm?|ss?")
MAX_VALUE_BYTES = 80  # A text prompt could exceed the maximum file name length.


def expand_prefix(
    prefix: str, images: Tensor, prompt: dict[str, Any] | None, extra_pnginfo: dict[str, Any] | None
) -> str:
    """Expand `prefix` for [B,H,W,C] `images`, given a node's hidden inputs."""
    widget_values = get_widget_values(prompt or {}, (extra_pnginfo or {}).get("workflow") or {})
    return expand_tokens(prefix, images.shape[2], images.shape[1], datetime.now(), widget_values)


def expand_tokens(
    prefix: str, width: int, height: int, time: datetime, widget_values: dict[str, object]
) -> str:
    """Expand every token except BATCH_TOKEN. Other text, including an unpaired `%`, is literal."""
    values = {name: _format_value(value) for name, value in widget_values.items()}
    values |= {name: time.strftime(directive) for name, directive in TIME_FORMATS.items()}
    values |= {"width": str(width), "height": str(height)}
    pattern = "|".join(["date:[^%]*", *map(re.escape, values)])

    def expand_match(match: re.Match[str]) -> str:
        token = match[1]
        return values[token] if token in values else _format_date(token.removeprefix("date:"), time)

    return re.sub(f"%({pattern})%", expand_match, prefix)


def get_widget_values(prompt: dict[str, Any], workflow: dict[str, Any]) -> dict[str, object]:
    """Index literal inputs by `Node.widget`. A search-and-replace name overrides a title."""
    aliases = {
        str(node.get("id")): node.get("properties", {}).get("Node name for S&R")
        for node in workflow.get("nodes", ())
    }
    by_title: dict[str, object] = {}
    by_alias: dict[str, object] = {}
    for node_id, node in prompt.items():
        title = node.get("_meta", {}).get("title", node["class_type"])
        for name, value in node["inputs"].items():
            if not isinstance(value, list):
                by_title.setdefault(f"{title}.{name}", value)
                by_alias.setdefault(f"{aliases.get(node_id) or node['class_type']}.{name}", value)
    return by_title | by_alias


def _format_value(value: object) -> str:
    """Format `value` as JavaScript does, sanitized to a single path component."""
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return sanitize_name(text.encode(errors="replace")[:MAX_VALUE_BYTES].decode(errors="ignore"))


def _format_date(pattern: str, time: datetime) -> str:
    def format_field(match: re.Match[str]) -> str:
        field = match[0]
        if field[0] == "y":
            return str(time.year)[-len(field) :]
        return str(getattr(time, DATE_FIELDS[field[0]])).zfill(len(field))

    return DATE_FIELD_PATTERN.sub(format_field, pattern).replace(":", "_")
