"""A thread-safe cache of the features of the most recently used styles."""

from threading import Lock
from typing import Any, Protocol

MIN_CAPACITY = 2
MAX_CACHE_BYTES = 400_000_000


class StyleFeatures(Protocol):
    @property
    def byte_count(self) -> int:
        """The approximate memory that the features occupy."""


class StyleCache:
    """Features are immutable and callers hold their own, so eviction only causes recomputation.

    Keys contain pixels and are not hashable, so they are compared one by one.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._entries: list[tuple[object, StyleFeatures]] = []  # Most recently used first.

    def get_features(self, key: object) -> Any:
        """Return the features stored under `key`, or None."""
        # Comparing keys is slow, so it runs on a snapshot, outside the lock.
        entry = next((x for x in self._entries if x[0] == key), None)
        with self._lock:
            self._entries = sorted(self._entries, key=lambda x: x is not entry)
        return entry and entry[1]

    def store_features(self, key: object, features: StyleFeatures, style_count: int) -> None:
        """`style_count` is the number of styles in the frame, which should all stay cached."""
        with self._lock:
            entries = [(key, features), *self._entries][: max(MIN_CAPACITY, style_count)]
            while entries[1:] and sum(x.byte_count for _, x in entries) > MAX_CACHE_BYTES:
                entries.pop()
            self._entries = entries

    def clear(self) -> None:
        with self._lock:
            self._entries = []
