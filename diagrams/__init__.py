"""Pictures of machines, traces and reports. Every format is drawn from one `Scene`."""
