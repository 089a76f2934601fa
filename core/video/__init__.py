"""Temporal consistency for a batch of video frames."""
