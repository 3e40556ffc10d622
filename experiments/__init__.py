"""One file per table of the papers, or per benchmark. Run them through make."""
