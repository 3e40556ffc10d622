"""From folders and lists to splits and batches. They pass between parts as `photos.Photos`."""
