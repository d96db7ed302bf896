"""The commands that train and measure many models: ``paper``, ``bench`` and ``size``."""
