"""From a layer's input to the fabric's vectors: the memory of activations, and what reads it."""
