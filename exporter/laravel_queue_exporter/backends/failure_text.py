"""Turns a driver's error into one line that is safe to show."""

_LONGEST = 240


def failure_text(error: BaseException, password: str | None) -> str:
    text = " ".join(str(error).split()) or type(error).__name__
    # Some servers echo a command that they do not know, AUTH included.
    return (text.replace(password, "***") if password else text)[:_LONGEST]
