"""Prepares names and reasons for display. Names come from storage, so they can contain anything."""


def printable(value: str) -> str:
    """Escapes characters that a screen would act on or hide, such as control codes and bidi overrides."""
    if value.isprintable():
        return value
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in value)


def reason_text(why: str) -> str:
    """Whole sentences stay as they are, and any other text is labelled as the cause.

    An error text is never capitalised, because its first word can be a user's name for something.
    """
    if why.endswith("."):
        return why if why[0].isupper() else f"Cause: {why}"
    return f"Cause: {why}."


def unseen_text(what: str, why: str) -> str:
    """Joins the two texts of an `Unseen` or an `Unread`."""
    return f"{what}. {reason_text(why)}"
