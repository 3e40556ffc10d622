"""Class names across data sets, crops and conditions, and a note on each condition."""
