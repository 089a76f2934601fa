"""Encode and save print-ready files."""
