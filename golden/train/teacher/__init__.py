"""Learning from a classifier in an ONNX file. docs/own-net.md describes it.

Start with ``intake.py``. Only ``runtime.py`` and ``onnx_file.py`` import the optional packages.
"""
