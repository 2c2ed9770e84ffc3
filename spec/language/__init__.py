"""From a tree to the model: validates the language and resolves its names."""
