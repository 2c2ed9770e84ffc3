"""Running instances of a definition."""
