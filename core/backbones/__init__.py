"""Pretrained networks that the stylizers share."""
