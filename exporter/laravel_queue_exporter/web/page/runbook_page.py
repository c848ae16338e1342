"""A runbook, for a person who follows an alert's link."""

from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

from laravel_queue_exporter.web.page.templating import render


@cache
def runbook_page(path: Path) -> bytes:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    return render("runbook.html", name=path.stem, body=markdown.render(path.read_text(encoding="utf-8")))
