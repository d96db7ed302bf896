"""Experiments, whose output may change from one release to the next."""
