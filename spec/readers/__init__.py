"""From a file to a tree."""
