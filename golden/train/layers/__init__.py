"""Training a plain MLP: its forward and backward passes, the loss and the descent.

A stack of ``--layers`` is trained in ``deep/``, which shares the loss and the optimiser.
"""
