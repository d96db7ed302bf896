"""Quantisation-aware training."""

from ni1000.golden.train.training import train

__all__ = ["train"]
