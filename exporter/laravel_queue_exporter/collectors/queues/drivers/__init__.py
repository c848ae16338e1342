"""The readers of queues, one for each of Laravel's queue drivers."""
