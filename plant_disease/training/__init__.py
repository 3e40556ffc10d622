"""From photos to a model folder."""
