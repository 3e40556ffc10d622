"""From the photos of a field walk to how much of what is in which plot."""
