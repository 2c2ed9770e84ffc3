"""From a tree to the model."""
