"""Ablation studies that test the papers' claims."""
