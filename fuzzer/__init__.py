"""Generated histories, against the executor or against an application's own code."""
