"""What the experiments share: their setting, cached training runs, and result files."""
