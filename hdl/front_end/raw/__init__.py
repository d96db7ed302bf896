"""The integer front end, from a sensor's raw values to the words of vectors."""
