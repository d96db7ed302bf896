"""Quantisation-aware training.

``training.py`` checks the arguments and calls the ``fit`` of the kind's family, in ``heads/``.
Start with ``fit`` in ``heads/mlp.py``, which takes the samples through ``front_end/`` and
``layers/``. A model with ``--layers`` goes through ``deep/`` in place of ``layers/``.
``anomaly.py`` trains detectors, and ``teacher/`` learns from a user's own net. Studies that change
the method use ``experiment.py``.
"""

from ni1000.golden.train.training import train

__all__ = ["train"]
