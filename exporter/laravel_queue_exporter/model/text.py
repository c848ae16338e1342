"""Makes names safe to show. They come from storage, so they can contain anything."""


def printable(value: str) -> str:
    """Escapes characters that a screen would act on or hide, such as control codes and bidi overrides."""
    if value.isprintable():
        return value
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in value)
