"""The `failed_jobs` table."""
