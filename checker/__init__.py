"""Explores every run of a definition under faulty delivery, and reports what goes wrong."""
