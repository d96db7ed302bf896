"""The models in NumPy. The integer model says what the hardware must compute."""

from ni1000.golden.model import Answers, Lessons, Model, blank_model
from ni1000.golden.model_file import load_model, save_model
from ni1000.golden.notes import DataWarning

__all__ = ["Answers", "DataWarning", "Lessons", "Model", "blank_model", "load_model", "save_model"]
