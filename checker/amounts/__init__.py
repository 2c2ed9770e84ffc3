"""Wide values as unknowns: real values for a finding, or a proof for all. It imports Z3."""
