"""W3C SCXML 1.0."""
