"""CTA of format 1, for inference with weights that users trained with version 0.1."""
