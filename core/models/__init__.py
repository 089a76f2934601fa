"""Weights files, loaded models and their style cache."""
