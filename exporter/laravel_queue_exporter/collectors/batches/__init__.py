"""Job batches, and which of them are stuck."""
