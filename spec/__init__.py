"""Definitions as data, and the one function that takes them a step."""
