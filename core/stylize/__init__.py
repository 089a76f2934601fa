"""The stylizers' public functions, and their common pipeline."""
