"""Names come from storage, and can hold anything."""


def printable(value: str) -> str:
    """Spells out what a screen would obey or hide, such as control characters and bidi overrides."""
    if value.isprintable():
        return value
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in value)
