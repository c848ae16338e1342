"""Redis as one server, behind Sentinel, or as a cluster."""
