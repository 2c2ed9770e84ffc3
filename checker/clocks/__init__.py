"""Real time: the clocks of the world, and sets of their values."""
