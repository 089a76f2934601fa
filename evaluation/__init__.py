"""Evaluation of any weights on any images."""
