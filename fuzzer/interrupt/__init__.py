"""Stops a request part of the way through: to let another run, or to kill it."""
