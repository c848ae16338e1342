"""The real daemon against a model of Laravel and its stores, on virtual time. See docs/simulation.md."""
