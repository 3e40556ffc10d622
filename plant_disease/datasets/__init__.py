"""From folders and lists to splits and batches. A set of photos is a DataFrame: see `scan.COLUMNS`."""
