"""The status page and the runbooks, as HTML."""
