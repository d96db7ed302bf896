"""The coprocessor of the prototype modes: RCE, PRCE, nearest neighbour, and learning."""
