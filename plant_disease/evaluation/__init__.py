"""Measuring a model: scores, lighting, faithfulness, complexity, and the report."""
