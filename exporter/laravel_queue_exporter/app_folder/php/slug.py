"""Laravel's `Str::slug`, from which the default key prefixes are made."""

import re
import unicodedata

from laravel_queue_exporter.app_folder.php.values import UndecidableError
from laravel_queue_exporter.model import names

_TRANSLITERATIONS = {
    "æ": "ae",
    "ß": "ss",
    "ø": "o",
    "œ": "oe",
    "ð": "d",
    "đ": "d",
    "ł": "l",
    "þ": "th",
    "\u0131": "i",
}
_TRANSLITERATIONS |= {"\u2013": "-", "\u2014": "-", "\u2019": "'", "\u00a0": " "}
_ACCENTED = re.compile(r"[\u00c0-\u017e\u01a0\u01a1\u01af\u01b0\u0218-\u021b\u1ea0-\u1ef9]")
# Kana, Chinese characters, Hangul and emoji.
_DROPPED = re.compile(r"[\u3041-\u30ff\u4e00-\u9fff\uac00-\ud7a3\U0001f300-\U0001faff]")


def slug(title: str, separator: str) -> str:
    if separator not in {"-", "_"}:
        raise UndecidableError("Str::slug() is evaluated only with - or _")
    return names.slug("".join(map(_ascii, title)), separator)


def _ascii(character: str) -> str:
    if character.isascii() and (character.isprintable() or character in "\t\n\r"):
        return " " if character.isspace() else character
    if _DROPPED.match(character):
        return ""
    if character.lower() in _TRANSLITERATIONS:
        return _TRANSLITERATIONS[character.lower()]
    base = unicodedata.normalize("NFD", character)[0]
    if not (_ACCENTED.match(character) and base.isascii()):
        raise UndecidableError("Str::slug() is given a character whose ASCII spelling is not known here")
    return base
