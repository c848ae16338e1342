"""MySQL, MariaDB, PostgreSQL and SQLite."""
