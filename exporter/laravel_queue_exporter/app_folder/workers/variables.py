"""Expands variables in text. An unknown variable leaves a mark, and a flag with a mark is unknown."""

import re
from collections.abc import Mapping

from laravel_queue_exporter.model.facts import Fact, Known, Place, Unknown

# Two characters of Unicode's private use area, which shlex and YAML treat as letters.
_OPEN, _CLOSE = "\ue000", "\ue001"
_MARK = re.compile(f"{_OPEN}(\\w*){_CLOSE}")
# Variables that are built from each other can double at every step.
_MAX_VALUE_LENGTH = 2_000

_SHELL_VARIABLE = re.compile(
    r"""\$\{(?P<braced>\w+|[@*])(?P<operator>(?:[^{}]|\{[^{}]*+\})*+)\}
      | \$(?P<bare>[A-Za-z_]\w*|[\d@*])
      | \$\((?:[^()]|\([^()]*+\))*+\)
      | `[^`]*+`""",
    re.VERBOSE,
)
_TEMPLATE_ACTION = re.compile(r"\{\{[^{}\n]*+\}\}")
_TIME_PART = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([a-z]*)\s*")
_UNIT_SECONDS = {
    unit: seconds
    for seconds, units in {
        1e-6: "us usec",
        1e-3: "ms msec",
        1: "s sec second seconds",
        60: "m min minute minutes",
        3600: "h hr hour hours",
        86400: "d day days",
    }.items()
    for unit in units.split()
}


def mark(name: str = "") -> str:
    """A placeholder for the unknown value of a variable or, with no name, for any other unknown text."""
    return _OPEN + re.sub(r"\W", "", name) + _CLOSE


def value_or_mark(name: str, variables: Mapping[str, str]) -> str:
    value = variables.get(name)
    return mark(name) if value is None or len(value) > _MAX_VALUE_LENGTH else value


def expand(text: str, variables: Mapping[str, str]) -> str:
    """The default in `${NAME:-60}` is not trusted, because NAME may be set outside the files."""

    def replace(found: re.Match[str]) -> str:
        name, operator = found["braced"] or found["bare"] or "", found["operator"] or ""
        value = value_or_mark(name, variables)
        if not value and operator.startswith((":-", ":=")):
            return mark(name) if "$" in operator else operator[2:]
        return value if re.match(r"$|:?[-=?]", operator) else mark(name)

    return _SHELL_VARIABLE.sub(replace, text)


def mark_template_actions(text: str) -> str:
    """`{{ ... }}` is filled in by a deployment tool."""
    return _TEMPLATE_ACTION.sub(mark(), text)


def is_marked(text: str) -> bool:
    return _OPEN in text


def starts_marked(text: str) -> bool:
    return text.startswith(_OPEN)


def shown(text: str) -> str:
    """The text for display, with `*` for each mark."""
    return _MARK.sub("*", text)


def unknown(what: str, text: str, place: Place) -> Unknown:
    found = _MARK.search(text)
    source = f"the variable {found[1]}" if found and found[1] else "a value that is filled in later"
    return Unknown(f"{what} depends on {source}", (place,))


def whole_number(what: str, text: str, place: Place) -> Fact[int]:
    if is_marked(text):
        return unknown(what, text, place)
    if not re.fullmatch(r"-?\d{1,18}", text.strip()):
        return Unknown(f"{what} is not a whole number", (place,))
    return Known(max(int(text), 0), (place,))


def time_span(what: str, text: str, place: Place) -> Fact[float]:
    """Seconds, from the formats of systemd and Compose: `90`, `1m30s`, `1min 30s`."""
    if is_marked(text):
        return unknown(what, text, place)
    parts = [(float(number), unit or "s") for number, unit in _TIME_PART.findall(text)]
    if not parts or _TIME_PART.sub("", text).strip() or any(unit not in _UNIT_SECONDS for _, unit in parts):
        return Unknown(f"{what} is not a length of time", (place,))
    return Known(sum(number * _UNIT_SECONDS[unit] for number, unit in parts), (place,))
