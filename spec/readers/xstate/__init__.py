"""XState configs, whether they come from JSON or from a script."""
