"""LiteStyleFusion: attention selects patches of the style, and a decoder finishes the image."""
