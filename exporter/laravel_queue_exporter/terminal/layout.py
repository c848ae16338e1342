"""Paragraphs and tables that keep every name whole, so that it can be copied and found with grep.

Rich's own wrapping splits or shortens a long word, and its tables do the same to a long cell.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from laravel_queue_exporter.model.quantities import counted
from laravel_queue_exporter.model.text import printable

_INDENT = 2
_GAP = 2


def phrase(value: str, style: str = "") -> Text:
    """Text that stays on one line. Names come from storage, so control characters are escaped."""
    return Text.assemble((printable(value), style))


def words(prose: str, style: str = "") -> list[Text]:
    """Text that may wrap at any space."""
    return [phrase(word, style) for word in prose.split(" ")]


def listed(items: Sequence[str], style: str = "") -> list[Text]:
    """Items with commas between them, wrapping only between items."""
    return [phrase(f"{item},", style) for item in items[:-1]] + [phrase(item, style) for item in items[-1:]]


@dataclass(frozen=True, slots=True)
class Paragraph:
    """Phrases with spaces between them. Lines after the first are indented by `hang` more."""

    phrases: Sequence[Text]
    indent: int = _INDENT
    hang: int = 0

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> RenderResult:
        return _unwrapped(self._lines(options.max_width), options)

    def _lines(self, width: int) -> Iterable[Text]:
        first, *rest = self.phrases
        line = Text(" " * self.indent) + first
        for following in rest:
            if line.cell_len + 1 + following.cell_len > width:
                yield line
                line = Text(" " * (self.indent + self.hang)) + following
            else:
                line = line + " " + following
        yield line


@dataclass(frozen=True, slots=True)
class Table:
    """A column of names, then columns aligned right. A name too long for its column gets its own line."""

    header: Sequence[str]
    rows: Sequence[Sequence[Text]]

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> RenderResult:
        return _unwrapped(self._lines(options.max_width), options)

    def _lines(self, width: int) -> Iterable[Text]:
        rows = [[phrase(title, "dim") for title in self.header], *self.rows]
        widths = [_GAP + max(row[column].cell_len for row in rows) for column in range(1, len(self.header))]
        room = width - _INDENT - sum(widths)
        name_width = max((row[0].cell_len for row in rows if row[0].cell_len <= room), default=0)
        for name, *cells in rows:
            line = Text(" " * _INDENT) + name
            if name.cell_len > name_width:
                yield line
                line = Text()
            line.pad_right(_INDENT + name_width - line.cell_len)
            for cell, cell_width in zip(cells, widths, strict=True):
                line = line + " " * (cell_width - cell.cell_len) + cell
            yield line


def heading(title: str, note: str = "") -> Paragraph:
    return Paragraph([phrase(title, "bold"), *(words(f"({note})", "dim") if note else [])], indent=0, hang=2)


def remark(prose: str) -> Paragraph:
    """A dim line that says what a section leaves out."""
    return Paragraph(words(prose, "dim"))


def left_out(count: int, noun: str) -> Iterable[Paragraph]:
    if count > 0:
        yield remark(f"{counted(count, f'more {noun}')}. Use --format json to see all.")


def _unwrapped(lines: Iterable[Text], options: ConsoleOptions) -> Iterable[Text]:
    """Only a phrase wider than the screen overflows. It is folded on a terminal, but not in a pipe."""
    for line in lines:
        line.rstrip()
        line.overflow = "fold" if options.is_terminal else "ignore"
        yield line
