"""Turns a driver's error into one line that is safe to show."""

import re

_LONGEST = 240
# Redis quotes the arguments of a command that it does not know, AUTH included, and cuts them short.
_ARGUMENTS = re.compile(r",? with args beginning with:.*", re.DOTALL)


def failure_text(error: BaseException, password: str | None) -> str:
    text = _ARGUMENTS.sub("", str(error))
    if password:  # Another server, or a proxy, may quote it in other words.
        text = text.replace(password, "***")
    return " ".join(text.split())[:_LONGEST] or type(error).__name__
