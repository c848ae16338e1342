"""Laravel's own rules, which the monitor, the audit and `plan` share. No I/O."""
