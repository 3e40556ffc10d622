"""The HTTP API and its page. Needs the serve extra, and no TensorFlow."""
