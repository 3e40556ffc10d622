"""From a model folder and a photo to a verdict. Never imports TensorFlow."""
