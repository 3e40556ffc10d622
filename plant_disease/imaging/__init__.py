"""Finding, decoding and adjusting photos."""
