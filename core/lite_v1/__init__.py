"""Inference for format-1 LiteStyleFusion weights, which release 0.1.0 trained."""
