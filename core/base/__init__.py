"""Errors, settings, units, progress and memory limits. No image processing."""
