"""The search that knows the values of clocks, and of amounts."""
