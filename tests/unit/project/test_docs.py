"""The manual's links lead somewhere, and its names exist."""

import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.audit.catalogue import CHECKS
from tests.support.system.programs import CHECKOUT

PAGES = sorted(
    path
    for pattern in ("*.md", "docs/**/*.md", "alerts/**/*.md", "deploy/**/*.md", "tests/**/*.md")
    for path in CHECKOUT.glob(pattern)
)


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors_of(page):
    """As GitHub makes them."""
    headings = (text.content for tag, text in pairwise(tokens_of(page)) if tag.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    parts = urlsplit(link)
    if parts.scheme:
        return True
    target = page.parent / unquote(parts.path) if parts.path else page
    return target.exists() and (not parts.fragment or parts.fragment in anchors_of(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_every_relative_link_resolves(page):
    inline = (child for token in tokens_of(page) for child in token.children or ())
    links = filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline))

    assert [link for link in links if not resolves(page, link)] == []


def test_the_incidents_page_names_only_alerts_and_checks_that_exist():
    page = (CHECKOUT / "docs/incidents.md").read_text()

    assert set(VOCABULARY) >= set(re.findall(r"`(LaravelQueue\w+)`", page)) != set()
    assert {check.id for check in CHECKS} >= set(re.findall(r"`([a-z]+(?:-[a-z]+){2,})`", page)) != set()
