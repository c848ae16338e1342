"""Errors with messages for users. They have one line for each cause, and never hold a secret."""


class UserError(Exception):
    """Something that the user can fix. Commands print it and exit with 2."""


class SettingsError(UserError):
    """A flag, a variable or the config file is wrong."""


class SourceError(UserError):
    """A backend could not be read."""


class MissingTableError(SourceError):
    """The database answers, but has no such table for this user."""


class UnreachableError(SourceError):
    """The whole server is down or does not answer, so every other read of it would fail too."""
