"""From folders and lists to leak-free splits and batches. A set of photos is a DataFrame: see `scan.COLUMNS`."""
