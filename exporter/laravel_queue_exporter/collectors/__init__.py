"""One folder for each thing that is monitored, with its readers, its rules and its state."""
