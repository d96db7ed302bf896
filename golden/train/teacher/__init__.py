"""Learning from a classifier in an ONNX file. docs/own-net.md describes it.

Start with ``pupil.py``. Only ``runtime.py``, ``allowance.py`` and ``onnx_file.py`` import the
optional packages.
"""
