"""Running the product, and reading its outputs."""
