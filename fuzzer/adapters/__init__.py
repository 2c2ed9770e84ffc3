"""Ready-made targets: an HTTP service, and the objects of state-machine libraries."""
