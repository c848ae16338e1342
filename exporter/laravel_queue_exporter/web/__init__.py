"""The HTTP side. It only hands out what was published."""
