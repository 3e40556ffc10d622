"""Plain functions that return Keras functional models: RGB in [0, 1] in, logits out."""
