"""The dataset fingerprint, which detects a change of images when a run resumes."""

import hashlib
from pathlib import Path


def compute_fingerprint(content_paths: list[Path], style_paths: list[Path]) -> dict[str, object]:
    """Return counts and a hash. Weights files store them, so they must reveal no file name."""
    listing = [(path.name, path.stat().st_size) for path in content_paths + style_paths]
    return {
        "contents": len(content_paths),
        "styles": len(style_paths),
        "picture_set": hashlib.sha256(ascii(listing).encode()).hexdigest()[:8],
    }
