"""Training a stack of layers: ``plan.py`` chooses their shapes, and ``course.py`` trains them."""
