"""Permissions, as `grants` prints them."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Grants:
    """What one server or account must allow."""

    title: str
    notes: tuple[str, ...] = ()
    statements: tuple[str, ...] = ()
    comment_mark: str = "#"

    def __str__(self) -> str:
        # A line break in a name would turn the rest of its comment into a statement.
        comments = (f"{self.comment_mark} {' '.join(text.split())}" for text in (self.title, *self.notes))
        return "\n".join((*comments, *self.statements))
