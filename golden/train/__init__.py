"""Quantisation-aware training."""

from ni1000.golden.train.recipe import train

__all__ = ["train"]
