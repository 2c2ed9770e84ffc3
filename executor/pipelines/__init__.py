"""Pipelines: a run and each of its steps are instances of the definitions in this folder."""
