"""The last part of a model, which gives the answer.

Each family has a module of its own name here, with five functions. ``x`` is the head's input.

- ``take(hidden, bits)``: that input, from the activations of the last layer before the head.
- ``float_take(layer, hidden, bits)``: the same with no rounding, given that layer's shape.
- ``stages(image, x)``: every stage that the family's answer layout names, in integers and in the
  order of computation. The hardware must equal these, bit for bit.
- ``float_stages(image, x)``: ``class``, and any other stages, in floating point from inputs that
  are not rounded, in the units of the integers. The report compares the two.
- ``saturated(image, x, stages)``: for each stage that can saturate, a mask of the values that did.
"""
