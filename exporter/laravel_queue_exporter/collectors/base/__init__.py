"""What all collectors share: the protocol, the runner, health and shared facts."""
