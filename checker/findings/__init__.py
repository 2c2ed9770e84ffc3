"""One module for each family of findings. Each has `find(review)`."""
