"""Looks, which are color grades as lookup tables, and color restoration."""
