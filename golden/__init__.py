"""The models in NumPy. The integer model says what the hardware must compute."""

from ni1000.golden.model import Answers, Lessons, Model, blank_model
from ni1000.golden.model_file import load_model, save_model

__all__ = ["Answers", "Lessons", "Model", "blank_model", "load_model", "save_model"]
