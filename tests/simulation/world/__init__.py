"""The model: Laravel's workers and stores, and what really happened to each job."""
