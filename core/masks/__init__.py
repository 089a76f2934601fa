"""Outline detection and mask refinement."""
