"""SavedModel, LiteRT and ONNX files, and the check that each agrees with Keras. Needs TensorFlow."""
