"""A local page on which a person labels the photos of a survey."""
