"""Turns a driver's error into one line that is safe to show."""

import re

_MAX_CHARACTERS = 240
# Redis quotes the arguments of a command that it does not know, AUTH included, and cuts them short.
_ARGUMENTS = re.compile(r",? with args beginning with:.*", re.DOTALL)


def failure_text(error: BaseException, password: str | None) -> str:
    text = _ARGUMENTS.sub("", str(error))
    if password:  # Another server, or a proxy, may quote the password in a different message.
        text = text.replace(password, "***")
    return " ".join(text.split())[:_MAX_CHARACTERS] or type(error).__name__
