"""The checks. Each reads an `AuditedApp`, and yields its violations and what it could not evaluate."""
