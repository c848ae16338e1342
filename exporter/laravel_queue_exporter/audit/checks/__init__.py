"""The checks. Each reads an `AuditedApp` and yields what it saw, and what it could not tell."""
