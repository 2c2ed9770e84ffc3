"""The search and its findings."""
